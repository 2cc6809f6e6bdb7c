# Any Debian-like image with Python 3.11 or newer, and its venv module, will do.
ARG BASE_IMAGE=python:3.12-slim

FROM ${BASE_IMAGE} AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY app app
RUN python3 -m venv /opt/rebalance && /opt/rebalance/bin/pip install --no-cache-dir '.[approximate,dask,delta,postgres]'

FROM ${BASE_IMAGE}
# LightGBM needs the OpenMP library.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN useradd --uid 10001 --no-create-home rebalance && install -d -m 700 -o rebalance /data
COPY --from=build /opt/rebalance /opt/rebalance
# The inner loops, compiled for each level of processor that the builder can run: AVX-512 and AVX2, or any ARM.
COPY deploy/compile_loops.py /opt/compiled/
RUN { ld.so --help | grep -oP 'x86-64-v[34](?= \(supported)'; [ "$(uname -m)" = x86_64 ] || echo generic; } \
    | xargs -P 0 -I % env NUMBA_CPU_NAME=% NUMBA_CPU_FEATURES= NUMBA_CACHE_DIR=/opt/compiled/% \
      /opt/rebalance/bin/python /opt/compiled/compile_loops.py
# Slim images leave out the standard library's bytecode, and a read-only root could not keep it.
RUN python3 -c "import compileall, sysconfig; compileall.compile_dir(sysconfig.get_path('stdlib'), quiet=2)"
COPY --chmod=755 deploy/rebalance.sh /usr/local/sbin/rebalance
# A processor that the image has no loops for compiles its own, onto the volume.
ENV PATH=/usr/local/sbin:/opt/rebalance/bin:/usr/local/bin:/usr/bin:/bin \
    NUMBA_CACHE_DIR=/data/compiled \
    REBALANCE_DATA_DIR=/data \
    REBALANCE_HOST=0.0.0.0 \
    REBALANCE_PORT=8000
USER 10001
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ['REBALANCE_PORT'])); c.request('GET', '/readyz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["rebalance"]
CMD ["serve"]
