# For mcp-server-git. The agent reads one repository, stages and commits, and makes branches under
# agent/. It asks before it switches branches or unstages. Replace /workspace with your repository.
# Diffs and commits show whatever is tracked, so a secret that has been committed can be read.

ttl: 8h

definitions:
  repository: &repository /workspace
  # A star pattern fits nothing that starts with a dash, so a revision cannot become an option of git.
  revision: &revision { like: "**" }
  filter: &filter { like: "**", optional: true }

servers:
  git:
    - tools: git_status
      arguments: { repo_path: *repository }

    - tools: [git_diff_unstaged, git_diff_staged]
      arguments: { repo_path: *repository, context_lines: {} }

    - tools: git_diff
      arguments: { repo_path: *repository, target: *revision, context_lines: {} }

    - tools: git_show
      arguments: { repo_path: *repository, revision: *revision }

    - tools: git_log
      arguments:
        repo_path: *repository
        max_count: { max: 200, optional: true }
        start_timestamp: *filter
        end_timestamp: *filter

    - tools: git_branch
      arguments:
        repo_path: *repository
        branch_type: [local, remote, all]
        contains: *filter
        not_contains: *filter

    # The files start from repo_path. A folder, such as ".", stages all in it that git does not ignore.
    - tools: git_add
      arguments:
        repo_path: *repository
        files:
          each:
            under: [., *repository]
            except: [.env*, "!.env.example", .git, "*.pem", "*.key"]

    - tools: git_commit
      arguments: { repo_path: *repository, message: {} }

    - tools: git_create_branch
      arguments:
        repo_path: *repository
        branch_name: { like: agent/** }
        base_branch: *filter

    - tools: git_checkout
      arguments: { repo_path: *repository, branch_name: *revision }
      ask: true

    - tools: git_reset
      arguments: { repo_path: *repository }
      ask: true

tests:
  - { server: git, tool: git_status, arguments: { repo_path: /workspace }, expect: pass }
  - { server: git, tool: git_status, arguments: { repo_path: /srv/other }, expect: deny }
  - server: git
    tool: git_diff
    arguments: { repo_path: /workspace, target: origin/main..HEAD }
    expect: pass
  - name: a revision is never an option
    server: git
    tool: git_diff
    arguments: { repo_path: /workspace, target: --output=/tmp/out }
    expect: deny
  - server: git
    tool: git_add
    arguments: { repo_path: /workspace, files: [a.txt, src/app.ts] }
    expect: pass
  - server: git
    tool: git_add
    arguments: { repo_path: /workspace, files: [.env] }
    expect: deny
  - server: git
    tool: git_commit
    arguments: { repo_path: /workspace, message: Move the client to src/api/ }
    expect: pass
  - server: git
    tool: git_create_branch
    arguments: { repo_path: /workspace, branch_name: agent/fix-login, base_branch: null }
    expect: pass
  - server: git
    tool: git_create_branch
    arguments: { repo_path: /workspace, branch_name: release/2.0 }
    expect: deny
  - server: git
    tool: git_checkout
    arguments: { repo_path: /workspace, branch_name: main }
    expect: ask
