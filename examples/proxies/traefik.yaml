http:
  routers:
    api: { rule: PathPrefix(`/`), middlewares: [capgate], service: api }
  services:
    api: { loadBalancer: { servers: [{ url: "http://127.0.0.1:3000" }] } }
  middlewares:
    capgate:
      forwardAuth: {
        # Keep these three together. The gate takes this address as your word for the other two.
        address: "http://127.0.0.1:8080/v1/forward-auth/with-body", forwardBody: true, authResponseHeadersRegex: "^(Authorization|Upgrade|X-Chio-.*|X-Capgate-.*|X-Forwarded-(Method|Uri|Prefix))$",
        preserveRequestMethod: true,
        trustForwardHeader: false,
        maxBodySize: 1048576,
      }
