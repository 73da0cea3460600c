# What `capgate shell serve` runs: workerd.capnp, on two sockets that the command hands over.

using Workerd = import "/workerd/workerd.capnp";
using Shell = import "workerd.capnp";

const config :Workerd.Config = (
  services = Shell.services,
  sockets = [
    (name = "http", http = (), service = "shell"),
    (name = "control", http = (), service = (name = "shell", entrypoint = "control")),
  ],
);
