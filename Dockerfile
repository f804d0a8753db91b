# One image for the flows, Prefect and Dask. BASE must be Debian 12 or later.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS python
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends ca-certificates python3 python3-venv \
    && python3 -m venv /opt/stackroom
WORKDIR /source

FROM python AS requirements
COPY pyproject.toml ./
RUN python3 -c 'import tomllib; print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], sep="\n")' >wanted.txt

# Apart from our own code, so that a change to that does not install them again.
FROM python AS dependencies
COPY constraints.txt ./
COPY --from=requirements /source/wanted.txt ./
# pip compiles the bytecode, without which Prefect takes twice as long to start.
RUN /opt/stackroom/bin/pip install --quiet --no-cache-dir --constraint constraints.txt --requirement wanted.txt

FROM dependencies AS build
COPY LICENSE README.md pyproject.toml ./
COPY flows flows
COPY tasks tasks
RUN /opt/stackroom/bin/pip install --quiet --no-cache-dir --no-deps --no-warn-script-location --root /installed .

FROM ${BASE} AS runtime
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        ca-certificates python3 tini tzdata fonts-liberation libreoffice-impress libreoffice-writer \
        tesseract-ocr tesseract-ocr-deu tesseract-ocr-eng \
    && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /scratch stackroom
COPY --from=dependencies /opt/stackroom /opt/stackroom
COPY --from=build /installed/opt/stackroom /opt/stackroom
ENV PATH=/opt/stackroom/bin:/usr/local/bin:/usr/bin:/bin HOME=/scratch LANG=C.UTF-8 DO_NOT_TRACK=1
USER 10001:10001
WORKDIR /scratch
ENTRYPOINT ["tini", "--", "stackroom"]

# For DiSSCo's exporter backend, which names an image and gives it no command.
FROM runtime AS export-job
CMD ["export", "job"]

# The last stage is what a build with no --target makes.
FROM runtime
CMD ["--help"]
