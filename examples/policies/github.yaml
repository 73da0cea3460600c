# For github/github-mcp-server. The agent reads two repositories, pushes to branches under agent/,
# and opens draft pull requests. It asks before it writes on an issue, and before it merges.
# Replace acme, site and api with your own.

ttl: 8h

definitions:
  owner: &owner acme
  repos: &repos [site, api]
  branch: &branch { like: agent/** }
  # A path in the repository. A workflow runs with the repository's secrets, so those are excepted.
  file: &file { under: ., except: [/.github, .env*, "!.env.example"] }

servers:
  github:
    - tools: get_me

    # "*" passes the arguments that page and filter. The search tools are left out, since a query
    # can name any repository whatever owner and repo say.
    - tools:
        - get_file_contents
        - get_commit
        - list_commits
        - list_branches
        - list_tags
        - list_releases
        - get_latest_release
        - list_issues
        - issue_read
        - list_pull_requests
        - pull_request_read
      arguments: { owner: *owner, repo: *repos, "*": {} }

    - tools: create_branch
      arguments: { owner: *owner, repo: *repos, branch: *branch, from_branch: {} }

    - tools: create_or_update_file
      arguments:
        owner: *owner
        repo: *repos
        branch: *branch
        path: *file
        content: {}
        message: {}
        sha: {}

    - tools: push_files
      arguments:
        owner: *owner
        repo: *repos
        branch: *branch
        message: {}
        files:
          each:
            members: { path: *file, content: {} }

    - tools: create_pull_request
      arguments:
        { owner: *owner, repo: *repos, head: *branch, base: main, draft: true, title: {}, body: {} }

    - tools: add_issue_comment
      arguments: { owner: *owner, repo: *repos, issue_number: {}, body: {} }
      ask: true

    # Each argument is listed, since parent_owner and parent_repo would reach another repository.
    - tools: issue_write
      arguments:
        owner: *owner
        repo: *repos
        method: [create, update]
        issue_number: {}
        title: {}
        body: {}
        labels: {}
        assignees: {}
        state: {}
        state_reason: {}
      ask: true

    - tools: merge_pull_request
      arguments: { owner: *owner, repo: *repos, "*": {} }
      ask: true

tests:
  - server: github
    tool: issue_read
    arguments: { owner: acme, repo: site, method: get_comments, issue_number: 12 }
    expect: pass
  - server: github
    tool: get_file_contents
    arguments: { owner: acme, repo: payroll, path: README.md }
    expect: deny
  - server: github
    tool: push_files
    arguments:
      owner: acme
      repo: api
      branch: agent/fix-login
      message: Fix the login
      files: [{ path: src/login.ts, content: "export {};" }]
    expect: pass
  - name: nothing is pushed to main
    server: github
    tool: create_or_update_file
    arguments: { owner: acme, repo: api, branch: main, path: a.md, content: x, message: x }
    expect: deny
  - name: workflows stay as they are
    server: github
    tool: create_or_update_file
    arguments:
      owner: acme
      repo: api
      branch: agent/ci
      path: .github/workflows/ci.yml
      content: x
      message: x
    expect: deny
  - server: github
    tool: create_pull_request
    arguments:
      { owner: acme, repo: api, head: agent/fix-login, base: main, draft: true, title: Fix }
    expect: pass
  - server: github
    tool: issue_write
    arguments: { owner: acme, repo: site, method: create, title: The login fails }
    expect: ask
  - server: github
    tool: merge_pull_request
    arguments: { owner: acme, repo: api, pullNumber: 7, merge_method: squash }
    expect: ask
  - { server: github, tool: delete_repository, arguments: { owner: acme, repo: api }, expect: deny }
