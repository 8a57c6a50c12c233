# The client by default, or with the command "agent" an agent. docs/unattended.md lists the variables.
FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
COPY bundled bundled
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && rm -r bundled && npm pkg delete workspaces && npm prune --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:22-bookworm-slim
COPY --from=build /app/package.json /app/LICENSE /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
COPY --from=build /app/assets/icon.png /app/assets/
RUN ln -s /app/dist/cli.js /usr/local/bin/dataportal && install -d -o node -g node -m 700 /data
USER node
WORKDIR /data
VOLUME /data
# A container's ports are reached only where they are published, so those that are turned on take every address.
ENV DATAPORTAL_HOME=/data DATAPORTAL_ADDRESS=0.0.0.0 DATAPORTAL_MONITOR=8283 DATAPORTAL_LOG=- DATAPORTAL_HIDE_LINK=1
ENTRYPOINT ["dataportal"]
CMD ["serve"]
