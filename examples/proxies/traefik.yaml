http:
  routers:
    api: { rule: PathPrefix(`/`), middlewares: [capgate], service: api }
    # The gate takes a Content-Type with no body for a body held back, so these lose theirs.
    empty: { middlewares: [untyped, capgate], service: api,
      rule: "PathPrefix(`/`) && (Header(`Content-Length`, `0`) ||
        !HeaderRegexp(`Content-Length`, `.`) && (Method(`GET`) || Method(`HEAD`) || Method(`DELETE`)))" }
  services:
    api: { loadBalancer: { servers: [{ url: "http://127.0.0.1:3000" }] } }
  middlewares:
    untyped: { headers: { customRequestHeaders: { Content-Type: "" } } }
    capgate:
      forwardAuth:
        address: http://127.0.0.1:8080/v1/forward-auth/with-body
        # The gate can check only the second of these, so the anchor ties the first to it.
        forwardBody: &whole true
        preserveRequestMethod: *whole
        maxBodySize: 1048576
        trustForwardHeader: false
        # Traefik hides Upgrade from the gate, so both lines keep it from the API.
        authResponseHeaders: [Authorization, Traceparent, Upgrade]
        authResponseHeadersRegex: ^(Upgrade$|X-Chio-|X-Capgate-|X-Forwarded-(Method|Uri|Prefix)$)
