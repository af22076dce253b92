FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/skilldesk \
 && /opt/skilldesk/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM python:3.11-slim
RUN useradd --create-home skilldesk && install -d -o skilldesk /data /home/skilldesk/.cache
COPY --from=build /opt/skilldesk /opt/skilldesk
ENV PATH=/opt/skilldesk/bin:$PATH SKILLDESK_HOME=/data PYTHONUNBUFFERED=1
USER skilldesk
# The second holds the embedding model.
VOLUME /data /home/skilldesk/.cache
EXPOSE 8000
CMD ["skilldesk", "serve", "--host", "0.0.0.0"]
