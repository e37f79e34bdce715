FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry,sharing=locked \
    --mount=type=cache,target=/src/target,sharing=locked \
    cargo build --release --locked --package tierce --bin tierce \
    && install -D --strip target/release/tierce /out/tierce

FROM debian:bookworm-slim
# For callbacks over https. The binary has its own time zones.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/tierce /usr/local/bin/
# The data folder, and one for a client's CA and token. A new volume takes its owner from the folder that it is put on.
RUN install --directory --owner=10001 --group=10001 --mode=700 /var/lib/tierce /run/tierce
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV TIERCE_DATA_DIR=/var/lib/tierce
ENV TIERCE_LISTEN=0.0.0.0:7420
EXPOSE 7420
# Loopback needs no TLS, so this works whatever certificate the node has.
HEALTHCHECK --interval=10s --timeout=5s --start-period=1m CMD ["tierce", "ready"]
ENTRYPOINT ["tierce"]
CMD ["serve"]
