ARG BASE=docker.io/library/debian:bookworm-slim

FROM ${BASE} AS build
WORKDIR /src

# Before the sources, so that editing them does not install everything again.
COPY dev ./
COPY tools/packages.sh tools/
RUN ./dev install build

COPY . .
# One translation unit for each target: nothing is built twice here, and Asio is slow to parse.
RUN ./dev build -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0

# The image holds the daemon and the libraries that this architecture's loader finds for it. The
# binary is not stripped: stall reports take their function names from its symbol table.
RUN install -D build/release/loopserve /image/usr/bin/loopserve \
 && ldd build/release/loopserve | grep -o '/[^ ]*' | xargs cp --dereference --parents -t /image \
 && mkdir /image/srv

FROM scratch
COPY --from=build /image /
ENV PATH=/usr/bin \
    LOOPSERVE_ROOT=/srv \
    LOOPSERVE_LISTEN=0.0.0.0:8080 \
    LOOPSERVE_ADMIN_LISTEN=0.0.0.0:9464
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
EXPOSE 8080 9464
HEALTHCHECK --interval=10s --timeout=5s --start-period=5s CMD ["/usr/bin/loopserve", "health"]
ENTRYPOINT ["/usr/bin/loopserve"]
