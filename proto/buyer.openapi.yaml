openapi: 3.1.0
info:
  title: Seckill buyer API
  version: '1'
  summary: What a shop's pages and apps call during a flash sale.
  description: |
    `seckill-gateway` serves this API. To buy:

    1. Read the sale, and count down by its `now`.
    2. Purchase with a new `Idempotency-Key`. After 429, 503 or no answer, send the same request again.
    3. Wait for the order to leave `queued`. If it is `waiting`, follow its item's `serving` in the sale, and
       read the order when that nears its `place`.
    4. If it is `pending_payment`, pay the shop its `total` before `pay_by`. The shop reports that by the
       merchant API.

    Money is a whole number of the currency's minor unit, and times are RFC 3339 in UTC. An unknown field in a
    request's body is an error. Clients must ignore unknown response fields and codes; `x-extensible-enum`
    lists the values that exist now. Every GET also takes HEAD. A page on another origin must be listed in
    `SECKILL_CORS_ORIGINS`.
  license: {name: Apache 2.0, identifier: Apache-2.0}
servers:
  - url: '{origin}'
    variables:
      origin: {default: 'http://127.0.0.1:8080', description: The gateways or the proxy in front of them.}
security:
  - buyerToken: []
tags:
  - {name: sales, description: What is on sale and when.}
  - {name: orders, description: Buying and following what was bought.}

paths:
  /v1/sales/{sale}:
    parameters:
      - $ref: 'components.yaml#/parameters/Sale'
    get:
      operationId: getSale
      tags: [sales]
      summary: Read a sale
      description: It needs no token, and a CDN may cache it for a second.
      security: []
      responses:
        '200':
          description: The sale, as buyers may see it.
          headers:
            Cache-Control:
              required: true
              schema: {type: string}
              example: public, max-age=1
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PublicSale'}
              example:
                id: winter
                name: Winter drop
                currency: CNY
                starts_at: '2030-01-02T12:00:00Z'
                ends_at: null
                per_buyer_limit: 1
                payment_seconds: 900
                max_lines: 1
                free_orders: confirm
                entry: open
                draw: null
                max_waiting: 100000
                max_abandoned: 5
                vip_starts_at: null
                items:
                  - {sku: shoe-42, name: Runner 42, price: 129900, image_url: /shoe.jpg,
                     per_buyer_limit: null, in_stock: true, may_return: true, remaining: 499,
                     waiting: 0, serving: 0}
                state: open
                now: '2030-01-02T12:00:00.250Z'
        '404': {$ref: 'components.yaml#/responses/SaleNotFound'}
        '410': {$ref: 'components.yaml#/responses/Archived'}
        '503': {$ref: 'components.yaml#/responses/Unavailable'}
        default: {$ref: 'components.yaml#/responses/HttpRefusal'}

  /v1/sales/{sale}/tokens:
    parameters:
      - $ref: 'components.yaml#/parameters/Sale'
    post:
      operationId: createPurchaseToken
      tags: [orders]
      summary: Get a purchase token
      description: |
        A sale whose `entry` is `token` needs one for each purchase. It is issued only while the sale is open
        to this buyer, is bound to both, and buys once.
      responses:
        '201':
          description: The token, to send as `Purchase-Token`.
          headers:
            Cache-Control: {$ref: '#/components/headers/NoStore'}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/PurchaseToken'}
              example: {token: AQAAAbjlq0cwm3Jx5TQb9yWk0uZr7cHdL2sVfA, expires_at: '2030-01-02T12:00:30.000Z'}
          links:
            purchase:
              operationId: purchase
              parameters: {sale: $request.path.sale, header.Purchase-Token: '$response.body#/token'}
        '400': {$ref: 'components.yaml#/responses/InvalidRequest'}
        '401': {$ref: 'components.yaml#/responses/Unauthorized'}
        '404': {$ref: 'components.yaml#/responses/SaleNotFound'}
        '409':
          description: The sale is not open to this buyer.
          content:
            application/problem+json:
              schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
              examples:
                not_started: {$ref: '#/components/examples/not_started'}
                paused: {$ref: '#/components/examples/paused'}
                ended: {$ref: '#/components/examples/ended'}
        '410': {$ref: 'components.yaml#/responses/Archived'}
        '429': {$ref: '#/components/responses/LookupQuotaSpent'}
        '503': {$ref: 'components.yaml#/responses/Unavailable'}
        default: {$ref: 'components.yaml#/responses/HttpRefusal'}

  /v1/sales/{sale}/orders:
    parameters:
      - $ref: 'components.yaml#/parameters/Sale'
    post:
      operationId: purchase
      tags: [orders]
      summary: Buy
      description: |
        Reserves all the units or none, and queues the order, or puts it in the line. A repeat gets its order
        on any gateway, even once the sale is sold out, paused or ended. A refusal is not remembered, so its
        key may be used again.
      parameters:
        - name: Idempotency-Key
          in: header
          description: |
            Names this purchase among the buyer's in this sale. It may be quoted or bare. Without it, the same
            purchase within 5 s is a double click, and gets the first order.
          schema: {type: string, minLength: 1, maxLength: 255}
          example: 0b9d6c1e-5f0a-4c57-9d43-8a1f2e7b6c30
        - name: Purchase-Token
          in: header
          description: Required if the sale's `entry` is `token`. It takes the place of the key.
          schema: {type: string}
        - name: traceparent
          in: header
          description: A W3C trace context, passed on to the order's first event. An invalid one is ignored.
          schema: {type: string}
          example: 00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01
      requestBody:
        description: It may be left out, to buy one of the only item.
        content:
          application/json:
            schema: {$ref: '#/components/schemas/PurchaseRequest'}
            examples:
              one:
                summary: One item
                value: {sku: shoe-42, quantity: 1}
              cart:
                summary: Several items, at the price that the buyer saw
                value:
                  lines: [{sku: shoe-42}, {sku: socks, quantity: 2}]
                  expected_amount: 139700
      responses:
        '200':
          description: A repeat. This is the order as it is now.
          headers:
            Location: {$ref: '#/components/headers/Location'}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
              examples:
                pending_payment: {$ref: '#/components/examples/pending_payment'}
        '202':
          description: The queue has acknowledged the order. It is `queued` and holds its units, or `waiting`.
          headers:
            Location: {$ref: '#/components/headers/Location'}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
              examples:
                queued:
                  value: {id: 7k2m9c4qv1d8h3ps6b0tn5fj2e7ra4lg, sale: winter, buyer: u-17, sku: shoe-42,
                          quantity: 1, amount: 129900, currency: CNY, created_at: '2030-01-02T12:00:00.042Z',
                          status: queued, holds_units: true, version: 0, reason: null,
                          updated_at: '2030-01-02T12:00:00.042Z', pay_by: null, payments: [],
                          ticket: null, tier: null, place: null, abandoned: false,
                          lines: [{sku: shoe-42, quantity: 1, price: 129900, restocked: 0}],
                          adjustments: [], total: 129900, refunds: [], owed: 0}
                waiting: {$ref: '#/components/examples/waiting'}
          links:
            follow:
              operationId: getOrder
              parameters: {sale: '$response.body#/sale', order: '$response.body#/id'}
            cancel:
              operationId: cancelOrder
              parameters: {sale: '$response.body#/sale', order: '$response.body#/id'}
        '400': {$ref: 'components.yaml#/responses/InvalidRequest'}
        '401': {$ref: 'components.yaml#/responses/Unauthorized'}
        '403':
          description: The buyer is not `eligible`, or the `Purchase-Token` is missing, false or expired.
          content:
            application/problem+json:
              schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
              examples:
                not_eligible:
                  value: {type: 'about:blank', title: Forbidden, status: 403, code: not_eligible,
                          detail: this sale is not open to this buyer}
                token_required:
                  value: {type: 'about:blank', title: Forbidden, status: 403, code: token_required,
                          detail: 'this sale needs a `Purchase-Token`: POST to its /tokens for one'}
                token_invalid:
                  value: {type: 'about:blank', title: Forbidden, status: 403, code: token_invalid,
                          detail: 'this `Purchase-Token` has expired unused: get another'}
        '404': {$ref: 'components.yaml#/responses/SaleNotFound'}
        '409':
          description: The sale is not open, has no room for this purchase, or asks another price.
          content:
            application/problem+json:
              schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
              examples:
                sold_out:
                  value: {type: 'about:blank', title: Conflict, status: 409, code: sold_out,
                          detail: this item is sold out for now, may_return: true}
                insufficient_stock:
                  value: {type: 'about:blank', title: Conflict, status: 409, code: insufficient_stock,
                          detail: fewer units are left than `quantity` asks for}
                limit_reached:
                  value: {type: 'about:blank', title: Conflict, status: 409, code: limit_reached,
                          detail: this would pass the sale's `per_buyer_limit`, limit: sale}
                price_changed:
                  value: {type: 'about:blank', title: Conflict, status: 409, code: price_changed,
                          detail: the order's `amount` would not be the `expected_amount`, amount: 139900}
                line_full:
                  value: {type: 'about:blank', title: Conflict, status: 409, code: line_full,
                          detail: this item's line is full}
                too_many_abandoned:
                  value: {type: 'about:blank', title: Conflict, status: 409, code: too_many_abandoned,
                          detail: this buyer has left too many holds unpaid in this sale}
                not_started: {$ref: '#/components/examples/not_started'}
                paused: {$ref: '#/components/examples/paused'}
                ended: {$ref: '#/components/examples/ended'}
        '410': {$ref: 'components.yaml#/responses/Archived'}
        '422':
          description: The key or token belongs to a purchase of other items or quantities.
          content:
            application/problem+json:
              schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
              examples:
                idempotency_key_reused:
                  value: {type: 'about:blank', title: Unprocessable Content, status: 422,
                          code: idempotency_key_reused,
                          detail: this `Idempotency-Key` or `Purchase-Token` was used for another `sku`
                            or `quantity`}
        '429':
          description: One of the sale's rate limits is reached.
          headers:
            Retry-After: {$ref: 'components.yaml#/headers/RetryAfter'}
          content:
            application/problem+json:
              schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
              examples:
                rate_limited:
                  value: {type: 'about:blank', title: Too Many Requests, status: 429, code: rate_limited,
                          detail: this buyer is trying too often, scope: buyer}
        '503': {$ref: 'components.yaml#/responses/UnavailableOrUnknown'}
        default: {$ref: 'components.yaml#/responses/HttpRefusal'}
    get:
      operationId: listOrders
      tags: [orders]
      summary: List the buyer's orders
      responses:
        '200':
          description: This buyer's latest 1,000 orders in the sale, oldest first.
          headers:
            Cache-Control: {$ref: '#/components/headers/NoStore'}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/OrderList'}
              example: {orders: []}
        '401': {$ref: 'components.yaml#/responses/Unauthorized'}
        '404': {$ref: 'components.yaml#/responses/SaleNotFound'}
        '410': {$ref: 'components.yaml#/responses/Archived'}
        '429': {$ref: '#/components/responses/LookupQuotaSpent'}
        '503': {$ref: 'components.yaml#/responses/Unavailable'}
        default: {$ref: 'components.yaml#/responses/HttpRefusal'}

  /v1/sales/{sale}/orders/{order}:
    parameters:
      - $ref: 'components.yaml#/parameters/Sale'
      - $ref: 'components.yaml#/parameters/Order'
    get:
      operationId: getOrder
      tags: [orders]
      summary: Read an order, or wait for it to change
      description: With `wait` alone, the answer comes as soon as the ledger has written the order.
      parameters:
        - name: wait
          in: query
          description: Holds the answer for up to this many seconds, until the version passes `after_version`.
          schema: {type: integer, minimum: 0, maximum: 30, default: 0}
          example: 10
        - name: after_version
          in: query
          description: The version that the client already has.
          schema: {type: integer, format: int64, minimum: 0, maximum: 9007199254740991, default: 0}
      responses:
        '200':
          description: The order. If the wait ran out, it has not changed.
          headers:
            Cache-Control: {$ref: '#/components/headers/NoStore'}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
              examples:
                pending_payment: {$ref: '#/components/examples/pending_payment'}
        '400': {$ref: 'components.yaml#/responses/InvalidRequest'}
        '401': {$ref: 'components.yaml#/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/SaleOrOrderNotFound'}
        '410': {$ref: 'components.yaml#/responses/Archived'}
        '429': {$ref: '#/components/responses/LookupQuotaSpent'}
        '503': {$ref: 'components.yaml#/responses/Unavailable'}
        default: {$ref: 'components.yaml#/responses/HttpRefusal'}

  /v1/sales/{sale}/orders/{order}/cancel:
    parameters:
      - $ref: 'components.yaml#/parameters/Sale'
      - $ref: 'components.yaml#/parameters/Order'
    post:
      operationId: cancelOrder
      tags: [orders]
      summary: Give up an unpaid or waiting order
      description: |
        Its units go back on sale, or its place is gone for good. A paid order stays paid, so wait for the
        change to be sure.
      responses:
        '202':
          description: The cancel is on its way. This is the order as it was.
          headers:
            Cache-Control: {$ref: '#/components/headers/NoStore'}
          content:
            application/json:
              schema: {$ref: '#/components/schemas/Order'}
              examples:
                pending_payment: {$ref: '#/components/examples/pending_payment'}
        '400': {$ref: 'components.yaml#/responses/InvalidRequest'}
        '401': {$ref: 'components.yaml#/responses/Unauthorized'}
        '404': {$ref: '#/components/responses/SaleOrOrderNotFound'}
        '410': {$ref: 'components.yaml#/responses/Archived'}
        '429': {$ref: '#/components/responses/LookupQuotaSpent'}
        '503': {$ref: 'components.yaml#/responses/UnavailableOrUnknown'}
        default: {$ref: 'components.yaml#/responses/HttpRefusal'}

components:
  securitySchemes:
    buyerToken:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: |
        From the shop's login, signed with HS256, RS256 or ES256. `sub`, a string or a whole number, is the
        buyer. `exp` is required, and `"vip": true` marks a VIP.

  schemas:
    Order: {$ref: 'schemas/order.json#/$defs/BuyerOrder'}
    PublicSale:
      type: object
      allOf:
        - $ref: 'schemas/sale.json#/$defs/SaleTerms'
        - $ref: 'schemas/sale.json#/$defs/OrderTerms'
      required: [vip_starts_at, items, state, now]
      properties:
        vip_starts_at:
          description: When VIPs may buy. Null if the sale has no `vip` or no `starts_at`.
          type: [string, 'null']
          format: date-time
        items:
          type: array
          items: {$ref: '#/components/schemas/PublicItem'}
        state:
          description: It stays `scheduled` during the VIPs' early start.
          type: string
          enum: [scheduled, open, paused, ended]
        now:
          description: The clock that opens the sale. Count down by this, and not by the device's.
          type: string
          format: date-time
    PublicItem:
      type: object
      allOf:
        - $ref: 'schemas/sale.json#/$defs/ItemTerms'
        - $ref: 'schemas/sale.json#/$defs/ItemLine'
      required: [in_stock, may_return, remaining]
      properties:
        in_stock:
          description: Whether a new purchase could get a unit. Until a draw's close, whether any is free.
          type: boolean
        may_return:
          description: Whether units exist that are unpaid or kept for the line, and so may go on sale.
          type: boolean
        remaining:
          description: |
            The units that `in_stock` speaks of: the least that the item's stock and its quotas leave. Null
            unless the sale has `show_remaining`.
          type: [integer, 'null']
          format: int64
    PurchaseRequest:
      type: object
      additionalProperties: false
      properties:
        sku:
          $ref: 'schemas/values.json#/$defs/SentSku'
          description: One of the sale's items. Without `lines`, it is required if there is more than one.
        quantity:
          $ref: 'schemas/values.json#/$defs/Quantity'
          description: | # No `default`, or generated clients would send it beside `lines`.
            By default 1. Times the price, it must not pass 2^53 − 1. An order that waits is for at most
            1,000.
        lines:
          description: |
            In place of `sku` and `quantity`: up to the sale's `max_lines` items, which are bought all or
            none. An order of several cannot wait, and so cannot enter a draw.
          type: array
          items: {$ref: 'schemas/values.json#/$defs/SentLine'}
          minItems: 1
          maxItems: 20
        expected_amount:
          description: The `amount` that the buyer agreed to. If it would be another, nothing is bought.
          type: [integer, 'null']
          format: int64
          minimum: 0
          maximum: 9007199254740991
        wait:
          description: |
            Whether to join the line if there are too few units. The default is true in a draw, else false.
            Until a draw's close every purchase joins it, and with a `max_waiting` of 0 none does.
            A retry must send the same value.
          type: boolean
    PurchaseToken:
      type: object
      required: [token, expires_at]
      properties:
        token: {type: string}
        expires_at:
          description: After this it buys nothing, though a repeat still gets its order.
          type: string
          format: date-time
    OrderList:
      type: object
      required: [orders]
      properties:
        orders:
          type: array
          items: {$ref: '#/components/schemas/Order'}
          maxItems: 1000

  headers:
    Location:
      description: Where to follow the order.
      required: true
      schema: {type: string, format: uri-reference}
      example: /v1/sales/winter/orders/7k2m9c4qv1d8h3ps6b0tn5fj2e7ra4lg
    NoStore:
      required: true
      schema: {type: string, const: no-store}

  responses:
    LookupQuotaSpent:
      description: This buyer makes too many lookups or long polls.
      headers:
        Retry-After: {$ref: 'components.yaml#/headers/RetryAfter'}
      content:
        application/problem+json:
          schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
          example: {type: 'about:blank', title: Too Many Requests, status: 429, code: rate_limited,
                    detail: this buyer is trying too often, scope: buyer}
    SaleOrOrderNotFound:
      description: No sale has this id, or this buyer has no such order in it.
      content:
        application/problem+json:
          schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
          examples:
            order_not_found: {$ref: 'components.yaml#/examples/order_not_found'}
            sale_not_found: {$ref: 'components.yaml#/examples/sale_not_found'}

  examples:
    not_started:
      value: {type: 'about:blank', title: Conflict, status: 409, code: not_started,
              detail: the sale has not started}
    paused:
      value: {type: 'about:blank', title: Conflict, status: 409, code: paused, detail: the sale is paused}
    ended:
      value: {type: 'about:blank', title: Conflict, status: 409, code: ended, detail: the sale has ended}
    pending_payment:
      summary: An order that waits for its payment
      value: {id: 7k2m9c4qv1d8h3ps6b0tn5fj2e7ra4lg, sale: winter, buyer: u-17, sku: shoe-42, quantity: 1,
              amount: 129900, currency: CNY, created_at: '2030-01-02T12:00:00.042Z', status: pending_payment,
              holds_units: true, version: 1, reason: null, updated_at: '2030-01-02T12:00:00.071Z',
              pay_by: '2030-01-02T12:15:00.071Z', payments: [],
              ticket: null, tier: null, place: null, abandoned: false,
              lines: [{sku: shoe-42, quantity: 1, price: 129900, restocked: 0}],
              adjustments: [], total: 129900, refunds: [], owed: 0}
    waiting:
      summary: An entry of a draw, before the ledger has written it
      value: {id: 7k2m9c4qv1d8h3ps6b0tn5fj2e7ra4lg, sale: winter, buyer: u-17, sku: shoe-42, quantity: 1,
              amount: 129900, currency: CNY, created_at: '2030-01-02T12:00:00.042Z', status: waiting,
              holds_units: false, version: 0, reason: null, updated_at: '2030-01-02T12:00:00.042Z',
              pay_by: null, payments: [],
              ticket: 5d1c0e7a9b3f48c2a6e41f80d7b2c935, tier: 1, place: null, abandoned: false,
              lines: [{sku: shoe-42, quantity: 1, price: 129900, restocked: 0}],
              adjustments: [], total: 129900, refunds: [], owed: 0}
