# From the root of the repository:
#   docker build -f examples/kubernetes/Dockerfile -t rddsh:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path shell --root /installed

FROM debian:bookworm-slim
# For S3 over HTTPS.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists/*
COPY --from=build /installed/bin/rddsh /usr/local/bin/rddsh
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV HOME=/tmp LANG=C.UTF-8
ENTRYPOINT ["rddsh"]
