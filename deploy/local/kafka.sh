# shellcheck shell=bash
# Apache Kafka: one node that is both broker and controller.

KAFKA_POM=$ROOT/deploy/local/kafka.pom.xml

kafka_prepare() (
    [[ -n ${KAFKA_HOME-} ]] || kafka_download
    local jars
    jars=$(kafka_jars)
    [[ -d $jars ]] || die "There is no directory $jars. Is KAFKA_HOME right?"

    mkdir -p "$STACK_DIR/kafka"
    cd "$STACK_DIR/kafka" || exit
    kafka_properties >server.properties
    [[ -f data/meta.properties ]] || kafka_format "$jars"
)

# On few cores, a concurrent collector takes time from the programs under test; the heap is small enough
# for short pauses. The optimizing compiler spends a core on the first minute of load, which only a long
# run earns back.
kafka_run() {
    local jars
    jars=$(kafka_jars)
    cd "$STACK_DIR/kafka" || exit
    process_become java -Xms256m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel="${STACK_JIT_LEVEL:-1}" \
        -XX:-UsePerfData -XX:+ExitOnOutOfMemoryError -Djava.net.preferIPv4Stack=true \
        -Dlog4j2.configurationFile="$ROOT/deploy/local/kafka.log4j2.properties" \
        -cp "$jars/*" kafka.Kafka server.properties
}

kafka_is_ready() {
    [[ $(kcat -b "$(address_of kafka)" -L -m 1 -X reconnect.backoff.max.ms=100) == *"broker 1 at"* ]]
}

# The cache is named after the list of jars, so that a new version is a new download.
kafka_jars() {
    if [[ -n ${KAFKA_HOME-} ]]; then
        realpath -m "$KAFKA_HOME/libs"
    else
        realpath -m "${XDG_CACHE_HOME:-$HOME/.cache}/seckill/kafka-$(sha256sum <"$KAFKA_POM" | cut -c 1-12)"
    fi
}

kafka_download() (
    local jars
    jars=$(kafka_jars)
    mkdir -p "${jars%/*}"
    exec {lock}<"${jars%/*}"
    flock "$lock"
    [[ ! -d $jars ]] || return 0

    say "Downloading Kafka, once, into $jars"
    rm -rf "$jars.partial"
    quietly "$STACK_DIR/kafka.log" \
        mvn -q -B -f "$KAFKA_POM" dependency:copy-dependencies -DoutputDirectory="$jars.partial"
    mv "$jars.partial" "$jars"
)

# A cluster id is 16 bytes in unpadded base64; 21 hexadecimal digits and an A are one.
kafka_format() {
    quietly "$STACK_DIR/kafka.log" java -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData -cp "$1/*" \
        kafka.tools.StorageTool format --cluster-id "$(new_secret | cut -c 1-21)A" --config server.properties
}

kafka_properties() {
    cat <<END
process.roles=broker,controller
node.id=1
log.dirs=data
listeners=PLAINTEXT://$(address_of kafka),CONTROLLER://$(address_of kafka.controller)
advertised.listeners=PLAINTEXT://$(address_of kafka)
controller.listener.names=CONTROLLER
controller.quorum.voters=1@$(address_of kafka.controller)

# Workers create the topics, with the right partitions and retention.
auto.create.topics.enable=false

# There is one node, and it shares a small machine.
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
num.network.threads=2
num.io.threads=2
log.cleaner.dedupe.buffer.size=4194304

# Quick to form a consumer group, and to notice that a worker or this broker's last run has died.
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.heartbeat.interval.ms=500
broker.session.timeout.ms=6000
END
}
