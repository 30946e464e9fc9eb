FROM gcr.io/oss-fuzz-base/base-builder:ubuntu-24-04
RUN apt-get update && apt-get install -y --no-install-recommends ninja-build pkg-config \
    libarchive-dev \
    libcsv-dev libglib2.0-dev libisal-dev libjansson-dev libmnl-dev libpcap-dev zlib1g-dev
COPY . $SRC/srdlab
COPY .clusterfuzzlite/build.sh $SRC/
WORKDIR $SRC/srdlab
