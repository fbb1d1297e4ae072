# cordon and a job's tools, for GitLab CI and Kubernetes. From the top of the repository:
#   docker build -f packaging/Dockerfile --build-arg PACKAGES=npm -t cordon-node .
# To get only the archive and its sources, in dist/:
#   docker build -f packaging/Dockerfile --target archive --output dist .

FROM debian:12-slim AS build
WORKDIR /source
COPY . .
RUN scripts/install-packages build \
 && make -s -j"$(nproc)" dist ARCHITECTURES="$(uname -m)" \
 && mkdir /cordon \
 && tar -xzf build/dist/cordon-*.tar.gz -C /cordon --strip-components=1

FROM scratch AS archive
COPY --from=build /source/build/dist /

FROM debian:12-slim
ARG PACKAGES="gcc libc6-dev make"
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git $PACKAGES \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --create-home --uid 10001 job
# cordon needs no package, so these two lines add it to an image of any distribution.
COPY --from=build /cordon /opt/cordon
RUN ln -s /opt/cordon/bin/cordon /usr/local/bin/cordon
USER 10001
