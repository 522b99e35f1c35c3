# From the repository's root:
#   docker build -f deploy/Dockerfile -t fallwatch:cpu .
#   docker build -f deploy/Dockerfile -t fallwatch:gpu --build-arg DEVICE=gpu .
FROM python:3.11-slim AS build
ARG DEVICE=cpu
WORKDIR /source
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY schemas schemas
COPY models models
COPY streams streams
# PyTorch's default build brings its own CUDA libraries, so a GPU needs only the host's driver.
RUN pip install --no-cache-dir --constraint constraints.txt uv \
 && uv venv /opt/fallwatch \
 && if [ "$DEVICE" = cpu ]; then export UV_TORCH_BACKEND=cpu; fi \
 && uv pip install --no-cache --compile-bytecode --python /opt/fallwatch/bin/python --constraint constraints.txt .
# Reading one note downloads the note model's encoder, so the image needs no internet.
ENV HF_HOME=/opt/fallwatch/hub
RUN echo '{"id": "1", "text": "Patient found on the floor."}' | /opt/fallwatch/bin/fallwatch notes - \
 && chmod -R a+rX "$HF_HOME"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home --home-dir /var/lib/fallwatch fallwatch
COPY --from=build /opt/fallwatch /opt/fallwatch
ENV PATH=/opt/fallwatch/bin:$PATH HF_HOME=/opt/fallwatch/hub HF_HUB_OFFLINE=1
USER 10001
WORKDIR /var/lib/fallwatch
ENTRYPOINT ["fallwatch"]
CMD ["run"]
