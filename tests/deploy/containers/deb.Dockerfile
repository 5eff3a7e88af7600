# A machine that has never built loopserve, so that the package must bring all that it needs.
ARG BASE
FROM ${BASE}
COPY loopserve_*.deb /root/
RUN apt-get update -q \
 && apt-get install -y -q --no-install-recommends /root/loopserve_*.deb systemd busybox
CMD ["/lib/systemd/systemd"]
