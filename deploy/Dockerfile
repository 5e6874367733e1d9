# Build from the repository's root: docker build -f deploy/Dockerfile .

# The full image has a compiler, for any dependency with no wheel for the platform.
FROM python:3.11-bookworm AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY stream stream
RUN python -m venv /opt/srmgate \
    && /opt/srmgate/bin/pip install --no-cache-dir --constraint requirements.lock .

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-create-home srmgate \
    && install -d -o srmgate -m 700 /var/lib/srmgate
COPY --from=build /opt/srmgate /opt/srmgate
ENV PATH=/opt/srmgate/bin:$PATH SRMGATE_DATA_DIR=/var/lib/srmgate
USER 10001
VOLUME /var/lib/srmgate
ENTRYPOINT ["srmgate"]
CMD ["worker"]
