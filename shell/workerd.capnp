# The shell on workerd. `capgate shell serve` also locks the folder, drains and passes on tenants'
# secrets. To run it with nothing around it, set CAPGATE_ADMIN_KEY in the environment, and then:
#
#   workerd serve workerd.capnp --directory-path databases=<folder>
#
# docs/reference/shell-serve.md has the details.

using Workerd = import "/workerd/workerd.capnp";

const config :Workerd.Config = (
  services = .services,
  sockets = [(name = "http", address = "127.0.0.1:8788", http = (), service = "shell")],
);

const services :List(Workerd.Service) = [
  (name = "shell", worker = .shell),
  (name = "databases", disk = (writable = true)),
  # Only an admin chooses where the shell sends, and tools are often on this machine or its network.
  (name = "internet", network = (allow = ["public", "private"], tlsOptions = (trustBrowserCas = true))),
];

const shell :Workerd.Worker = (
  modules = [
    (name = "shell-machine.js", esModule = embed "../dist/shell-machine.js"),
    (name = "shell-worker.js", esModule = embed "../dist/shell-worker.js"),
  ],
  compatibilityDate = "2026-04-01",
  compatibilityFlags = ["nodejs_compat"],
  bindings = [
    (name = "CAPGATE_ADMIN_KEY", fromEnvironment = "CAPGATE_ADMIN_KEY"),
    (name = "CAPGATE_SECRETS", fromEnvironment = "CAPGATE_SECRETS"),
    (name = "CAPGATE_ALLOWED_HOSTS", fromEnvironment = "CAPGATE_ALLOWED_HOSTS"),
    (name = "TENANTS", durableObjectNamespace = "ShellTenant"),
  ],
  # The databases' names come from `uniqueKey`, so with another one every tenant would seem new.
  durableObjectNamespaces = [(className = "ShellTenant", uniqueKey = "tenants", enableSql = true)],
  durableObjectStorage = (localDisk = "databases"),
);
