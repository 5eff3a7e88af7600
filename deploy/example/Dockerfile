# A site and its server in one image. Build the base first: docker build -t loopserve .
ARG LOOPSERVE=loopserve
FROM ${LOOPSERVE}
COPY dist /srv
