# One image for the flows, Prefect and Dask. BASE must be Debian 12 or later.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
RUN apt-get update -qq \
    && apt-get install -y -qq --no-install-recommends ca-certificates python3 python3-venv \
    && python3 -m venv /opt/stackroom
WORKDIR /source
COPY constraints.txt LICENSE README.md pyproject.toml ./
COPY flows flows
COPY tasks tasks
# pip compiles the bytecode, without which Prefect takes twice as long to start.
RUN /opt/stackroom/bin/pip install --quiet --no-cache-dir --constraint constraints.txt .

FROM ${BASE}
RUN apt-get update -qq \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        ca-certificates python3 tini tzdata fonts-liberation libreoffice-impress libreoffice-writer \
        tesseract-ocr tesseract-ocr-deu tesseract-ocr-eng \
    && apt-get clean && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --create-home --home-dir /scratch stackroom
COPY --from=build /opt/stackroom /opt/stackroom
ENV PATH=/opt/stackroom/bin:/usr/local/bin:/usr/bin:/bin HOME=/scratch LANG=C.UTF-8 DO_NOT_TRACK=1
USER 10001:10001
WORKDIR /scratch
ENTRYPOINT ["tini", "--", "stackroom"]
CMD ["--help"]
