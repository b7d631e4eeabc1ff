# Build with `make image PROGRAM=herenow`, which compiles the binary. Nothing is pulled.
FROM scratch

COPY bin/image/herenow /usr/local/bin/herenow
# A new volume takes its owner from this empty directory.
COPY --chown=65532:65532 bin/image/data /data

USER 65532:65532
ENV HERENOW_DATA=/data HERENOW_LISTEN=0.0.0.0:8081
VOLUME /data
EXPOSE 8081
HEALTHCHECK --interval=5s --timeout=5s --start-period=60s CMD ["herenow", "health"]

ENTRYPOINT ["herenow"]
CMD ["serve"]
