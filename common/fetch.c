#include "common/fetch.h"

#include "common/alloc.h"
#include "common/log.h"

#include <curl/curl.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_REDIRECTS = 3, POLL_MS = 1000 };

struct fetch {
    CURL *easy;
    CURLM *multi; /* Unlike curl_easy_perform, it can be woken. */
    atomic_bool is_cancelled;
    size_t max_bytes;
    struct buffer *body;
    char reason[CURL_ERROR_SIZE];
};

static bool starts_with(const char *url, const char *scheme) {
    return strncasecmp(url, scheme, strlen(scheme)) == 0;
}

bool fetch_check_url(const char *url, struct error *error) {
    if (!starts_with(url, "https://") && !starts_with(url, "http://")) {
        return error_set(error, "it must be an https or http URL");
    }
    CURLU *parts = must(curl_url());
    CURLUcode code = curl_url_set(parts, CURLUPART_URL, url, 0);
    curl_url_cleanup(parts);
    return code == CURLUE_OK || error_set(error, "it is not a URL: %s", curl_url_strerror(code));
}

bool fetch_check_ca_file(const char *path, struct error *error) {
    return access(path, R_OK) == 0 || error_set(error, "cannot read %s: %s", path, strerror(errno));
}

/* These calls fail only if memory is out or libcurl was built without what we need. */
static void require(CURLcode code) {
    if (code == CURLE_OK) return;
    log_error("libcurl failed", "error", curl_easy_strerror(code));
    abort();
}

static size_t on_data(char *data, size_t size, size_t count, void *arg) {
    struct fetch *fetch = arg;
    if (size * count > fetch->max_bytes - fetch->body->len) return CURL_WRITEFUNC_ERROR;
    buffer_add(fetch->body, slice_bytes(data, size * count));
    return size * count;
}

static void set_target(CURL *easy, const struct fetch_options *options) {
    const char *protocols = starts_with(options->url, "https://") ? "https" : "http,https";
    require(curl_easy_setopt(easy, CURLOPT_URL, options->url));
    require(curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, protocols)); /* It binds redirects too. */
    require(curl_easy_setopt(easy, CURLOPT_FOLLOWLOCATION, 1L));
    require(curl_easy_setopt(easy, CURLOPT_MAXREDIRS, (long)MAX_REDIRECTS));
    require(curl_easy_setopt(easy, CURLOPT_USERAGENT, "seckill/" SECKILL_VERSION));
    if (options->ca_file == NULL) return;
    require(curl_easy_setopt(easy, CURLOPT_CAINFO, options->ca_file));
    require(curl_easy_setopt(easy, CURLOPT_CAPATH, NULL));
    require(curl_easy_setopt(easy, CURLOPT_CA_CACHE_TIMEOUT, 0L)); /* The file may be replaced. */
}

static void set_patience(CURL *easy, int64_t timeout_ms) {
    require(curl_easy_setopt(easy, CURLOPT_TIMEOUT_MS, (long)timeout_ms));
    require(curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L));
    /* Otherwise giving up waits for getaddrinfo, whose thread now ends in its own time. */
    require(curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L));
    /* A connection that idles for minutes may be dropped in silence, which would cost a whole timeout. */
    require(curl_easy_setopt(easy, CURLOPT_FORBID_REUSE, 1L));
}

struct fetch *fetch_new(const struct fetch_options *options) {
    require(curl_global_init(CURL_GLOBAL_DEFAULT));
    struct fetch *fetch = alloc_zeroed(1, sizeof *fetch);
    fetch->easy = must(curl_easy_init());
    fetch->multi = must(curl_multi_init());
    fetch->max_bytes = options->max_bytes;
    set_target(fetch->easy, options);
    set_patience(fetch->easy, options->timeout_ms);
    require(curl_easy_setopt(fetch->easy, CURLOPT_WRITEFUNCTION, on_data));
    require(curl_easy_setopt(fetch->easy, CURLOPT_WRITEDATA, fetch));
    require(curl_easy_setopt(fetch->easy, CURLOPT_ERRORBUFFER, fetch->reason));
    return fetch;
}

void fetch_free(struct fetch *fetch) {
    curl_easy_cleanup(fetch->easy);
    curl_multi_cleanup(fetch->multi);
    free(fetch);
}

static CURLcode transfer(struct fetch *fetch) {
    while (!fetch_is_cancelled(fetch)) {
        int count;
        if (curl_multi_perform(fetch->multi, &count) != CURLM_OK) return CURLE_OUT_OF_MEMORY;
        const CURLMsg *ending = curl_multi_info_read(fetch->multi, &count);
        if (ending != NULL) return ending->data.result;
        if (curl_multi_poll(fetch->multi, NULL, 0, POLL_MS, NULL) != CURLM_OK) {
            return CURLE_UNRECOVERABLE_POLL;
        }
    }
    return CURLE_ABORTED_BY_CALLBACK;
}

static bool check_ending(const struct fetch *fetch, CURLcode code, struct error *error) {
    if (code == CURLE_WRITE_ERROR) {
        return error_set(error, "the answer is larger than %zu bytes", fetch->max_bytes);
    }
    if (code != CURLE_OK) {
        return error_set(error, "%s", fetch->reason[0] != '\0' ? fetch->reason : curl_easy_strerror(code));
    }
    long status = 0;
    require(curl_easy_getinfo(fetch->easy, CURLINFO_RESPONSE_CODE, &status));
    return status == 200 || error_set(error, "the answer has status %ld", status);
}

bool fetch_get(struct fetch *fetch, struct buffer *body, struct error *error) {
    body->len = 0;
    fetch->body = body;
    fetch->reason[0] = '\0';
    if (curl_multi_add_handle(fetch->multi, fetch->easy) != CURLM_OK) require(CURLE_OUT_OF_MEMORY);
    CURLcode code = transfer(fetch);
    curl_multi_remove_handle(fetch->multi, fetch->easy);
    return check_ending(fetch, code, error);
}

void fetch_cancel(struct fetch *fetch) {
    fetch->is_cancelled = true;
    curl_multi_wakeup(fetch->multi);
}

bool fetch_is_cancelled(const struct fetch *fetch) {
    return fetch->is_cancelled;
}
