FROM debian:bookworm-slim AS base
# gcc builds the CPU kernel on each node, and OSMesa draws videos. Add torcs here for that task.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates gcc libc6-dev libosmesa6 python3 \
    && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/critlab/bin:$PATH

FROM base AS build
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv \
    && python3 -m venv /opt/critlab
# A layer of its own, since it is most of the image. The Makefile's TORCH means the same.
ARG TORCH=torch==2.13.0
RUN pip install --no-cache-dir $TORCH
COPY . /source
RUN pip install --no-cache-dir '/source[s3]'

FROM base
RUN useradd --create-home --uid 1000 critlab && install -d -o critlab /artifacts
COPY --from=build /opt/critlab /opt/critlab
USER critlab
WORKDIR /home/critlab
EXPOSE 8000
CMD ["critlab", "serve", "--host", "0.0.0.0"]
