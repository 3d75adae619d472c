FROM python:3.11-slim AS build
WORKDIR /source
RUN python -m venv /opt/thenar
COPY requirements.lock ./
RUN /opt/thenar/bin/pip install --no-cache-dir --no-deps --requirement requirements.lock
COPY . ./
RUN /opt/thenar/bin/pip install --no-cache-dir --no-deps .

FROM python:3.11-slim
RUN useradd --uid 10001 --no-create-home thenar && install -d -o thenar -m 700 /data
COPY --from=build /opt/thenar /opt/thenar
ENV PATH=/opt/thenar/bin:$PATH THENAR_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=15s --start-period=2m \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/readyz', trust_env=False).raise_for_status()"]
CMD ["thenar", "serve", "--host", "0.0.0.0"]
