# Build with `make image`, which compiles the binary. Nothing is pulled.
FROM scratch

COPY bin/image/allot /usr/local/bin/allot
# A new volume takes its owner from this empty directory.
COPY --chown=65532:65532 bin/image/data /data

USER 65532:65532
ENV ALLOT_DATA=/data ALLOT_LISTEN=0.0.0.0:7400
VOLUME /data
EXPOSE 7400

# Alive, not ready: a node is unready before init and without a quorum, and a restart cures neither.
HEALTHCHECK --interval=5s --timeout=5s --start-period=10s CMD ["allot", "health"]

ENTRYPOINT ["allot"]
CMD ["serve"]
