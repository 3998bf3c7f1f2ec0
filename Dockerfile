FROM python:3.11-slim

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 PIP_ROOT_USER_ACTION=ignore EVALSVC_HOME=/var/lib/evalsvc

COPY requirements.txt /source/
RUN pip install --requirement /source/requirements.txt

COPY . /source
RUN pip install --no-deps /source \
    && useradd --system --uid 10001 --create-home --home-dir "$EVALSVC_HOME" evalsvc

USER evalsvc
WORKDIR /var/lib/evalsvc
EXPOSE 8000
ENTRYPOINT ["evalsvc"]
CMD ["serve", "--host", "0.0.0.0"]
