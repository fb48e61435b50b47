# Any image with Python 3.11 or later and its venv module will do.
ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS build
ARG EXTRAS
COPY pyproject.toml constraints.txt README.md LICENSE /source/
COPY migrations /source/migrations
COPY app /source/app
RUN python3 -m venv /opt/logitd \
    && /opt/logitd/bin/pip install --no-cache-dir --no-compile \
        --constraint /source/constraints.txt "/source${EXTRAS:+[$EXTRAS]}" \
    && /opt/logitd/bin/pip uninstall --yes pip setuptools \
    && cd /opt/logitd/lib/python3*/site-packages \
    && find numpy scipy pyarrow -type d -name tests -prune -exec rm -r {} + \
    && rm -r pyarrow/include pyarrow/*flight* \
    # Layers may lose their files' times, which would make ordinary bytecode stale.
    && python3 -m compileall -q -j 0 --invalidation-mode unchecked-hash .

FROM ${BASE_IMAGE}
COPY --from=build /opt/logitd /opt/logitd
ENV PATH=/opt/logitd/bin:$PATH LOGITD_DATA_DIR=/data
# The imports check the install, and compile the parts of the standard library that it uses.
RUN useradd --uid 10001 --user-group --home-dir /data logitd \
    && install -d -o logitd -g logitd -m 700 /data \
    && python -c "import logitd.api.app, logitd.cli.hosting, logitd.worker.preload, psycopg"
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/health/live'); raise SystemExit(c.getresponse().status != 200)"]
CMD ["logitd", "serve", "--host", "0.0.0.0"]
