"""kcat writes to one broker, a second mirrors it, and takes over when the first is killed."""

from harness import CODECS, InteropTest, codecs_of, main, records, wait_for


class FailoverTest(InteropTest):
    def test_every_codec_is_mirrored_byte_for_byte_and_survives_both_brokers_deaths(self):
        source, mirror = self.broker("a").start(), self.broker("b").start()
        written = {codec: records(codec, 500) for codec in CODECS}
        for codec in CODECS:
            source.produce(codec, written[codec][:200], "-z", codec)
        mirror.mirror_from(source, "a-to-b", "--topics", ".*")
        for codec in CODECS:
            source.produce(codec, written[codec][200:], "-z", codec,
                           "-X", "enable.idempotence=true", "-X", "batch.num.messages=100")
        mirror.await_mirrored("a-to-b", [500] * len(CODECS))

        for codec in CODECS:
            batches = source.stored_batches(codec)
            self.assertEqual(codecs_of(batches), {codec})
            self.assertEqual(mirror.stored_batches(codec), batches)
            self.assertEqual(mirror.consume(codec), written[codec])
        self.assertIn("Policy violation", mirror.produce("gzip", ["refused"], status=1).stderr)

        source.kill()
        mirror.mirrors("--stop", "--mirror", "a-to-b")
        for codec in CODECS:
            later = records("later", 50)
            mirror.produce(codec, later, "-z", codec)
            written[codec] += later

        mirror.kill()
        mirror.start()
        for codec in CODECS:
            mirror.produce(codec, ["last"])
            self.assertEqual(mirror.consume(codec), written[codec] + ["last"])
        self.assertEqual([row["state"] for row in mirror.describe()], ["STOPPED"] * len(CODECS))

    def test_mirroring_resumes_by_itself_after_either_side_is_killed(self):
        source, mirror = self.broker("a").start(), self.broker("b").start()
        source.produce("orders", records("first", 100))
        mirror.mirror_from(source, "a-to-b")
        for count, victim in ((200, source), (300, mirror)):
            mirror.await_mirrored("a-to-b", [count - 100])
            victim.kill()
            victim.start()
            source.produce("orders", records(count, 100))
        source.produce("returns", records("discovered", 20000))
        mirror.await_mirrored("a-to-b", [300, 20000])
        for topic in ("orders", "returns"):
            self.assertEqual(mirror.stored_batches(topic), source.stored_batches(topic))

    def test_a_group_resumes_where_it_left_off_through_failover_and_failback(self):
        def read_as_group(broker, count):
            return broker.read_as_group("billing", "orders", count)

        def await_committed(broker, offset):
            wait_for(f"offset {offset}", lambda: broker.committed("billing", "orders") == offset)

        first, second = self.broker("a").start(), self.broker("b").start()
        shared, later = records("shared", 100), records("later", 50)
        first.produce("orders", shared)
        second.mirror_from(first, "a-to-b")
        self.assertEqual(read_as_group(first, 40), shared[:40])
        second.await_mirrored("a-to-b", [100])
        await_committed(second, 40)

        second.kill()
        first.produce("orders", records("never-mirrored", 30))
        first.kill()
        second.start()
        second.mirrors("--stop", "--mirror", "a-to-b")
        second.produce("orders", later)
        self.assertEqual(read_as_group(second, 80), shared[40:] + later[:20])

        first.start()
        first.mirror_from(second, "b-to-a")
        first.await_mirrored("b-to-a", [151])  # the producer reset took one offset
        self.assertEqual(first.stored_batches("orders"), second.stored_batches("orders"))
        self.assertRegex(first.log(), r"log_cut topic=orders .* offset=100 previous=130")
        await_committed(first, 121)
        first.mirrors("--stop", "--mirror", "b-to-a")
        first.produce("orders", ["home"])
        self.assertEqual(read_as_group(first, 31), later[20:] + ["home"])
        self.assertEqual(first.consume("orders"), shared + later + ["home"])


if __name__ == "__main__":
    main()
