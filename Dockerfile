FROM python:3.12-slim-bookworm

# gcc builds the CPU kernel, and OSMesa draws videos. Add torcs here for that task.
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev libosmesa6 \
    && rm -rf /var/lib/apt/lists/*
RUN pip install --no-cache-dir torch==2.13.0
COPY . /source
RUN pip install --no-cache-dir '/source[s3]' && rm -rf /source

RUN useradd --create-home --uid 1000 critlab && install -d -o critlab /artifacts
USER critlab
WORKDIR /home/critlab
CMD ["critlab", "serve", "--host", "0.0.0.0"]
