# What buyer.openapi.yaml and merchant.openapi.yaml share, apart from the schemas in schemas/.
# A refusal has one example for each code that it may carry. The tests accept no other code.

parameters:
  Sale:
    name: sale
    in: path
    required: true
    description: The sale's id.
    schema: {$ref: 'schemas/values.json#/$defs/SaleId'}
    example: winter
  Order:
    name: order
    in: path
    required: true
    description: The order's id.
    schema: {$ref: 'schemas/values.json#/$defs/OrderId'}
    example: 7k2m9c4qv1d8h3ps6b0tn5fj2e7ra4lg

headers:
  RetryAfter:
    description: How many seconds to wait before trying again.
    required: true
    schema: {type: integer, minimum: 1}

responses:
  InvalidRequest:
    description: The request is at fault, and nothing was changed. `detail` names the field.
    content:
      application/problem+json:
        schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
        examples:
          invalid_request: {$ref: '#/examples/invalid_request'}
  Unauthorized:
    description: The bearer token is missing, wrong or expired.
    headers:
      WWW-Authenticate:
        required: true
        schema: {type: string, const: Bearer}
    content:
      application/problem+json:
        schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
        examples:
          unauthorized:
            value: {type: 'about:blank', title: Unauthorized, status: 401, code: unauthorized,
                    detail: 'send one `Authorization: Bearer` header with a token'}
  SaleNotFound:
    description: No sale has this id.
    content:
      application/problem+json:
        schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
        examples:
          sale_not_found: {$ref: '#/examples/sale_not_found'}
  Archived:
    description: The sale is archived, for good.
    content:
      application/problem+json:
        schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
        examples:
          archived:
            value: {type: 'about:blank', title: Gone, status: 410, code: archived,
                    detail: the sale is archived}
  Unavailable:
    description: A server behind this one is away, or this one is full. Try again.
    headers:
      Retry-After: {$ref: '#/headers/RetryAfter'}
    content:
      application/problem+json:
        schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
        examples:
          unavailable: {$ref: '#/examples/unavailable'}
  UnavailableOrUnknown:
    description: |
      With `unavailable`, this attempt did nothing. With `outcome_unknown`, it may have taken effect. Either
      way, send the same request again.
    headers:
      Retry-After: {$ref: '#/headers/RetryAfter'}
    content:
      application/problem+json:
        schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
        examples:
          unavailable: {$ref: '#/examples/unavailable'}
          outcome_unknown:
            value: {type: 'about:blank', title: Service Unavailable, status: 503, code: outcome_unknown,
                    detail: the cancel may not have been taken; send it again}
  HttpRefusal:
    description: |
      What any request may get before it reaches an operation. 414 has the code of 431. 417, 501 and 505, for
      an `Expect`, a `Transfer-Encoding` or a version of HTTP that is not supported, have that of 400.
    headers:
      Allow:
        description: With 405, the methods that the path takes.
        schema: {type: string}
    content:
      application/problem+json:
        schema: {$ref: 'schemas/problem.json#/$defs/Problem'}
        examples:
          invalid_request:
            value: {type: 'about:blank', title: Bad Request, status: 400, code: invalid_request,
                    detail: the Host header is missing}
          origin_not_allowed:
            summary: A CORS preflight to the buyer API, from an origin that is not listed
            value: {type: 'about:blank', title: Forbidden, status: 403, code: origin_not_allowed,
                    detail: the Origin is not one of those that may call this API}
          not_found:
            value: {type: 'about:blank', title: Not Found, status: 404, code: not_found,
                    detail: no route has this path}
          method_not_allowed:
            value: {type: 'about:blank', title: Method Not Allowed, status: 405, code: method_not_allowed,
                    detail: this path does not take this method; the Allow header lists those it does}
          request_timeout:
            value: {type: 'about:blank', title: Request Timeout, status: 408, code: request_timeout,
                    detail: the request did not arrive whole within 10000 ms}
          body_too_large:
            summary: Past 16 KiB at the buyer API, or 4 MiB at the merchant API
            value: {type: 'about:blank', title: Content Too Large, status: 413, code: body_too_large,
                    detail: the body is longer than 16384 bytes}
          headers_too_large:
            summary: Past 16 KiB or 100 headers
            value: {type: 'about:blank', title: Request Header Fields Too Large, status: 431,
                    code: headers_too_large, detail: the request has more than 100 headers}

examples:
  invalid_request:
    value: {type: 'about:blank', title: Bad Request, status: 400, code: invalid_request,
            detail: '`colour` is not a known field'}
  sale_not_found:
    value: {type: 'about:blank', title: Not Found, status: 404, code: sale_not_found,
            detail: there is no such sale}
  order_not_found:
    value: {type: 'about:blank', title: Not Found, status: 404, code: order_not_found,
            detail: that is not the id of an order}
  unavailable:
    value: {type: 'about:blank', title: Service Unavailable, status: 503, code: unavailable,
            detail: the sale is being loaded into Redis; try again}
