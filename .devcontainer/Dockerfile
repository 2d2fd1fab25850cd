# A Debian 12 in which the scripts work. They install the rest when they first need it.

ARG BASE=docker.io/library/debian:bookworm
ARG MICROMAMBA=docker.io/mambaorg/micromamba:2

FROM $MICROMAMBA AS micromamba

FROM $BASE
COPY --from=micromamba /bin/micromamba /usr/local/bin/micromamba
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl git
# The checkout belongs to a user of the host.
RUN git config --system --add safe.directory '*'
ENV LANG=C.UTF-8
WORKDIR /src
