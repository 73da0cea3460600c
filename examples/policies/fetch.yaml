# For mcp-server-fetch. The agent reads some documentation freely, and asks for any other public
# site, since a URL can carry data out. Addresses and local names are denied.
# Rules read the URL's text. They do not see where its name resolves, or where it redirects.

ttl: 8h

servers:
  fetch:
    - tools: fetch
      arguments:
        url:
          url: [https://developer.mozilla.org, https://docs.python.org/3, https://*.wikipedia.org]
        max_length: {}
        start_index: {}
        raw: {}

    # A call that meets both entries goes by the one without ask.
    - tools: fetch
      arguments:
        url: { url: [https://*, http://*] }
        max_length: {}
        start_index: {}
        raw: {}
      ask: true

tests:
  - server: fetch
    tool: fetch
    arguments: { url: "https://docs.python.org/3/library/re.html#re.sub", max_length: 20000 }
    expect: pass
  - { server: fetch, tool: fetch, arguments: { url: "https://example.com/?q=1" }, expect: ask }
  - name: a look-alike is another site
    server: fetch
    tool: fetch
    arguments: { url: https://docs.python.org.example.com/3 }
    expect: ask
  - name: a user name cannot pose as the host
    server: fetch
    tool: fetch
    arguments: { url: https://docs.python.org@example.com/3 }
    expect: deny
  - { server: fetch, tool: fetch, arguments: { url: http://localhost/admin }, expect: deny }
  - { server: fetch, tool: fetch, arguments: { url: http://192.0.2.1/ }, expect: deny }
  - { server: fetch, tool: fetch, arguments: { url: file:///etc/passwd }, expect: deny }
