# cordon and a job's tools, for GitLab CI and Kubernetes. From the top of the repository:
#   docker build -f packaging/Dockerfile --build-arg PACKAGES=npm -t cordon-node .

FROM debian:12-slim AS build
WORKDIR /source
COPY . .
RUN scripts/install-packages build deb && make -s -j"$(nproc)" BUILD=/build deb

FROM debian:12-slim
ARG PACKAGES="gcc libc6-dev make"
COPY --from=build /build/cordon_*.deb /tmp/
RUN apt-get update \
 && apt-get install --yes --no-install-recommends /tmp/cordon_*.deb ca-certificates git $PACKAGES \
 && rm -rf /tmp/cordon_*.deb /var/lib/apt/lists/* \
 && useradd --create-home --uid 10001 job
USER 10001
