# Reads notes on an NVIDIA GPU: docker compose -f compose.yaml -f compose.gpu.yaml up -d
services:
  notes:
    image: fallwatch:gpu
    build: {context: .., dockerfile: deploy/Dockerfile, args: {DEVICE: gpu}}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: 1, capabilities: [gpu]}]
