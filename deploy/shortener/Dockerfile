# Build with `make image PROGRAM=shortener`, which compiles the binary. Nothing is pulled.
FROM scratch

COPY bin/image/shortener /usr/local/bin/shortener
# A new volume takes its owner from this empty directory.
COPY --chown=65532:65532 bin/image/data /data

USER 65532:65532
ENV SHORTENER_DATA=/data SHORTENER_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=5s --start-period=10s CMD ["shortener", "health"]

ENTRYPOINT ["shortener"]
CMD ["serve"]
