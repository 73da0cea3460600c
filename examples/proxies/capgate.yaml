forwardAuth: nginx # or caddy, traefik or envoy
trustedIssuers: [issuer.pub]
routes:
  - { method: GET, path: /file, server_id: fs, tool_name: read_file }
  - { method: DELETE, path: /file, server_id: fs, tool_name: delete_file }
