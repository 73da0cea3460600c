static_resources:
  listeners:
    - address: { socket_address: { address: 127.0.0.1, port_value: 8000 } }
      filter_chains:
        - filters:
            - name: envoy.filters.network.http_connection_manager
              typed_config:
                "@type": type.googleapis.com/envoy.extensions.filters.network.http_connection_manager.v3.HttpConnectionManager
                stat_prefix: api
                route_config:
                  virtual_hosts:
                    - name: api
                      domains: ["*"]
                      routes: [{ match: { prefix: / }, route: { cluster: api } }]
                http_filters:
                  # It gives every body a Content-Length.
                  - name: envoy.filters.http.buffer
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.buffer.v3.Buffer
                      max_request_bytes: 8388608
                  - name: envoy.filters.http.ext_authz
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.ext_authz.v3.ExtAuthz
                      allowed_headers: { patterns: [{ safe_regex: { regex: ".*" } }] }
                      with_request_body: { max_request_bytes: 8388608, pack_as_bytes: true }
                      http_service:
                        server_uri: { uri: "http://127.0.0.1:8080", cluster: capgate, timeout: 15s }
                        path_prefix: /v1/forward-auth?uri=
                        authorization_request:
                          headers_to_add:
                            - key: x-capgate-original
                              value: "%REQ(:METHOD)% %REQ(:PATH)% %REQ(content-length)%"
                        authorization_response:
                          allowed_upstream_headers:
                            patterns: [{ exact: x-capgate-verdict }, { exact: traceparent }]
                  - name: envoy.filters.http.router
                    typed_config:
                      "@type": type.googleapis.com/envoy.extensions.filters.http.router.v3.Router
  clusters:
    - name: capgate
      load_assignment:
        cluster_name: capgate
        endpoints:
          - lb_endpoints:
              - endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 8080 } } }
    - name: api
      load_assignment:
        cluster_name: api
        endpoints:
          - lb_endpoints:
              - endpoint: { address: { socket_address: { address: 127.0.0.1, port_value: 3000 } } }
