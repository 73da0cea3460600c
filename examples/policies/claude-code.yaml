# For Claude Code, through `capgate hook`. The agent reads and edits the project in which you start
# it, apart from secrets. Commands that only look pass, and it asks you about all else.
# "Pass" means that Claude Code's own permissions decide.

definitions:
  secrets:
    &secrets [
      .env*,
      "!.env.example",
      .git,
      .ssh,
      .aws,
      .npmrc,
      .netrc,
      "*.pem",
      "*.key",
      id_rsa,
      id_ed25519,
    ]
  # "." is the project.
  project: &project { under: ., except: *secrets }
  # Claude Code's plans, memory and long results, but not its transcripts.
  notes: &notes { under: [~/.claude/plans, ~/.claude/projects], except: "*.jsonl" }
  elsewhere: &elsewhere { under: /, except: *secrets }
  bash: &bash { description: {}, timeout: {}, run_in_background: {} }

servers:
  agent:
    - tools: Read
      arguments: { file_path: *project, "*": {} }

    # git takes a folder with a HEAD for a repository, and runs the programs that its config names.
    - tools: [Write, Edit, MultiEdit]
      arguments: { file_path: { <<: *project, not_like: "*/HEAD" }, "*": {} }

    - tools: NotebookEdit
      arguments: { notebook_path: *project, "*": {} }

    # Glob shows the names of excepted files. Grep leaves those files out.
    - tools: [Glob, Grep]
      arguments: { path: *project, "*": {} }

    - tools: [Read, Write, Edit, MultiEdit]
      arguments: { file_path: *notes, "*": {} }

    - tools: [Glob, Grep]
      arguments: { path: *notes, "*": {} }

    - tools: [Read, Write, Edit, MultiEdit]
      arguments: { file_path: *elsewhere, "*": {} }
      ask: true

    - tools: [Glob, Grep]
      arguments: { path: *elsewhere, "*": {} }
      ask: true

    # These commands run none of the project's code, and show no excepted file's text.
    - tools: Bash
      arguments:
        <<: *bash
        command:
          command:
            - pwd
            - ls ...
            - cat ...
            - wc ...
            - git status ...
            - git diff --stat ...
            - git diff --name-only ...
            - git branch
            - git branch -a
            - git branch -r
            - git branch -v
            - git branch -vv
            - git branch --show-current
            # With further words, git show could print any file that was ever committed.
            - git show --stat
            - git show --stat HEAD
            - git show HEAD --stat
            # A diff can show a secret, and a test can do all that you can. Add them if you accept that:
            # - git diff ...
            # - npm test
          flags:
            [
              -a,
              -l,
              -la,
              -al,
              -lah,
              -n,
              -s,
              -sb,
              "-1",
              --short,
              --porcelain,
              --stat,
              --cached,
              --staged,
              --name-only,
            ]
          operands: *project

    # So do these, which take a count such as -15.
    - tools: Bash
      arguments:
        <<: *bash
        command:
          command: [head ..., tail ..., git log ...]
          flags:
            [
              -n,
              "-1*",
              "-2*",
              "-3*",
              "-4*",
              "-5*",
              "-6*",
              "-7*",
              "-8*",
              "-9*",
              --oneline,
              --stat,
              --name-only,
              --graph,
              --all,
              --decorate,
            ]
          operands: *project

    # A call that meets several entries goes by one without ask.
    - tools: Bash
      arguments: any
      ask: true

    # It asks, since a URL can carry data out. Addresses and local names are denied.
    - tools: WebFetch
      arguments: { url: { url: [https://*, http://*] }, "*": {} }
      ask: true

    # These plan and keep notes. A subagent's calls are checked like any other.
    - tools:
        - Agent
        - Task
        - AskUserQuestion
        - EnterPlanMode
        - ExitPlanMode
        - ListAgents
        - ReportFindings
        - Skill
        - TaskCreate
        - TaskGet
        - TaskList
        - TaskOutput
        - TaskStop
        - TaskUpdate
        - TodoWrite
        - ToolSearch
        - WebSearch
      arguments: any

    # Any other built-in tool, such as one that a later release adds.
    - tools: "*"
      arguments: any
      ask: true

  # An MCP server's tools are denied until you list it, under its name in Claude Code:
  # github:
  #   - { tools: "*", arguments: any, ask: true }

tests:
  - { server: agent, tool: Read, arguments: { file_path: src/app.ts, limit: 50 }, expect: pass }
  - { server: agent, tool: Read, arguments: { file_path: api/.env.local }, expect: deny }
  - { server: agent, tool: Read, arguments: { file_path: /home/me/.ssh/config }, expect: deny }
  - { server: agent, tool: Read, arguments: { file_path: /etc/hosts }, expect: ask }
  - { server: agent, tool: Write, arguments: { file_path: .git/config, content: x }, expect: deny }
  - { server: agent, tool: Grep, arguments: { pattern: TODO, path: ., -n: true }, expect: pass }
  - server: agent
    tool: Bash
    arguments: { command: git log --oneline -10, description: Show recent commits }
    expect: pass
  - { server: agent, tool: Bash, arguments: { command: npm test }, expect: ask }
  - { server: agent, tool: Bash, arguments: { command: cat .env }, expect: ask }
  - { server: agent, tool: Bash, arguments: { command: ls; rm -r src }, expect: ask }
  - { server: agent, tool: WebFetch, arguments: { url: https://example.com/ }, expect: ask }
  - { server: agent, tool: WebFetch, arguments: { url: http://localhost/admin }, expect: deny }
