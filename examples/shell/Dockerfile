# The shell in a container. Put capgate's tarball, from `npm pack`, beside this file, and then:
#
#   docker build -t capgate-shell .
#   docker run -d --name shell --stop-timeout 40 -p 127.0.0.1:8788:8788 -v shell-data:/data capgate-shell
#   docker exec shell cat /data/admin.key
#
# Give tenants' secrets with --env-file. docs/reference/shell-serve.md has the rest.

# workerd needs glibc, so Alpine will not do.
FROM node:22-slim
WORKDIR /opt/capgate
COPY capgate-*.tgz capgate.tgz
RUN npm init -y && npm install --ignore-scripts ./capgate.tgz workerd@1.20260426.1
RUN install -d -o node -g node -m 700 /data
USER node
VOLUME /data
EXPOSE 8788
HEALTHCHECK CMD ["node", "-e", "fetch('http://127.0.0.1:8788/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
# Not through npx or a shell, which would not pass SIGTERM on. Further flags go after the image's name.
ENTRYPOINT ["node", "node_modules/capgate/dist/cli.js", "shell", "serve", "--data", "/data", "--host", "0.0.0.0"]
