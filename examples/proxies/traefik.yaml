http:
  routers:
    api: { rule: PathPrefix(`/`), middlewares: [capgate], service: api }
  services:
    api: { loadBalancer: { servers: [{ url: "http://127.0.0.1:3000" }] } }
  middlewares:
    capgate:
      forwardAuth:
        address: http://127.0.0.1:8080/v1/forward-auth/with-body
        # The gate can check only the second of these, so the anchor ties the first to it.
        forwardBody: &whole true
        preserveRequestMethod: *whole
        maxBodySize: 1048576
        trustForwardHeader: false
        # Traefik hides Upgrade from the gate, so both lines keep it from the API.
        authResponseHeaders: [Authorization, Upgrade]
        authResponseHeadersRegex: ^(Upgrade$|X-Chio-|X-Capgate-|X-Forwarded-(Method|Uri|Prefix)$)
