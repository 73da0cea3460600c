# For @modelcontextprotocol/server-filesystem. The agent reads a project and writes its source and
# documents. It asks before it moves anything. Replace /workspace with your folder.

ttl: 8h

definitions:
  secrets: &secrets [.env*, "!.env.example", .git, .ssh, .npmrc, "*.pem", "*.key"]
  # Paths are absolute. A relative one is denied, with a reason that tells the model what to send.
  readable: &readable { under: /workspace, except: *secrets }
  # Not the whole project: its top holds files that run code, such as package.json.
  writable: &writable { under: [/workspace/src, /workspace/docs], except: *secrets }

servers:
  filesystem:
    - tools: list_allowed_directories

    - tools: [read_file, read_text_file, read_media_file, get_file_info]
      arguments: { path: *readable, head: {}, tail: {} }

    - tools: read_multiple_files
      arguments:
        paths: { each: *readable, max_items: 50 }

    # These show the names of excepted files, though not what is in them.
    - tools: [list_directory, list_directory_with_sizes, directory_tree, search_files]
      arguments: { path: *readable, sortBy: {}, pattern: {}, excludePatterns: {} }

    - tools: create_directory
      arguments: { path: *writable }

    - tools: write_file
      arguments:
        path: *writable
        content: {}

    - tools: edit_file
      arguments: { path: *writable, edits: {}, dryRun: {} }

    - tools: move_file
      arguments: { source: *writable, destination: *writable }
      ask: true

tests:
  - { server: filesystem, tool: list_allowed_directories, expect: pass }
  - server: filesystem
    tool: read_text_file
    arguments: { path: /workspace/README.md, head: 20 }
    expect: pass
  - server: filesystem
    tool: search_files
    arguments: { path: /workspace, pattern: "**/*.ts", excludePatterns: [node_modules/**] }
    expect: pass
  - name: content may have slashes in it
    server: filesystem
    tool: write_file
    arguments: { path: /workspace/src/app.ts, content: 'import "../lib/db.ts"; // see /etc/hosts' }
    expect: pass
  - server: filesystem
    tool: move_file
    arguments: { source: /workspace/src/a.ts, destination: /workspace/src/b.ts }
    expect: ask
  - name: one secret spoils the list
    server: filesystem
    tool: read_multiple_files
    arguments: { paths: [/workspace/README.md, /workspace/api/.env.local] }
    expect: deny
  - name: a path cannot climb out
    server: filesystem
    tool: read_text_file
    arguments: { path: /workspace/../etc/passwd }
    expect: deny
  - server: filesystem
    tool: write_file
    arguments: { path: /workspace/package.json, content: "{}" }
    expect: deny
