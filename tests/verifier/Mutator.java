import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;

/** Makes one mutant of a class. Most changes keep the file's structure, so that they get as far as the verifier. */
final class Mutator implements Op {
    private enum Change {
        BYTE(4), TRUNCATION(1), VERSION(2), FLAG(4), REFERENCE(6), TAG(1), SPELLING(5), TEXT(3), ATTRIBUTE_BYTE(5),
        REMOVAL(2), REPETITION(1), LIMIT(2), OPCODE(14), NEIGHBOUR(8), ERASURE(5), COPY(8), OPERAND(8), BRANCH(8),
        HANDLER(6), FRAME(8);

        final int weight;

        Change(int weight) {
            this.weight = weight;
        }

        boolean isInCode() {
            return compareTo(LIMIT) >= 0;
        }
    }

    private static final List<Change> CHANGES = Arrays.stream(Change.values())
        .flatMap(change -> IntStream.range(0, change.weight).mapToObj(i -> change)).toList();
    /** As bytes: a letter, a digit and a sign beyond ASCII, NUL, and an overlong "A" among them. */
    private static final List<String> SPELLINGS = List.of("", "/", ".", ";", "[", "<", ">", "(", ")", "L", "I", "J",
        "V", "Z", "-", "1", "$", "\u00c3\u00a9", "\u00d9\u00a1", "\u00c3\u0097", "\u00c0\u0080", "\u00c1\u0081");
    private static final List<String> TEXTS = List.of("", "<init>", "<clinit>", "()V", "()I", "(J)V", "I", "J", "[I",
        "[[I", "[Ljava/lang/Object;", "java/lang/Object", "java/lang/Cloneable", "java/lang/Runnable",
        "java/lang/Throwable", "Ljava/lang/Object;", "clone", "Code", "StackMapTable", "ConstantValue", "Synthetic",
        "Signature", "Exceptions", "NestHost", "Record", "PermittedSubclasses", "RuntimeVisibleAnnotations");

    private final Layout layout;
    private final Random random;
    private final int newestVersion;
    private final StringBuilder description = new StringBuilder();
    private byte[] bytes;

    Mutator(Layout layout, Random random, int newestVersion) {
        this.layout = layout;
        this.random = random;
        this.newestVersion = newestVersion;
        bytes = layout.bytes.clone();
    }

    /** One change to the class, or up to three to one method. */
    byte[] mutate() {
        while (Arrays.equals(bytes, layout.bytes)) {
            description.setLength(0);
            Change change = pick(CHANGES);
            if (!change.isInCode()) {
                changeClass(change);
            } else if (!layout.codes.isEmpty()) {
                // The longer of two, since the short ones are mostly default constructors.
                Layout.Code one = pick(layout.codes), other = pick(layout.codes);
                Layout.Code code = one.instructions().size() > other.instructions().size() ? one : other;
                changeCode(change, code);
                for (int more = 0; more < 2 && random.nextInt(4) == 0; more++) {
                    Change next = pick(CHANGES);
                    if (next.isInCode()) changeCode(next, code);
                }
            }
        }
        return bytes;
    }

    String description() {
        return description.toString();
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private void put2(int offset, int value) {
        ByteBuffer.wrap(bytes).putChar(offset, (char) value);
    }

    private void nudge(int offset) {
        bytes[offset] = (byte) switch (random.nextInt(4)) {
            case 0 -> bytes[offset] + 1;
            case 1 -> bytes[offset] - 1;
            case 2 -> random.nextInt(9);
            default -> random.nextInt(256);
        };
    }

    /** Usually another entry of the same sort as the one at `index`. */
    private int similarConstant(int index) {
        int other = random.nextInt(layout.constants.length + 1);
        for (int tries = random.nextInt(8) == 0 ? 0 : 200; tries > 0; tries--) {
            if (other != index && layout.tag(other) == layout.tag(index)) break;
            other = random.nextInt(layout.constants.length);
        }
        return other;
    }

    private void splice(int start, int end, byte[] replacement) {
        bytes = ByteBuffer.allocate(bytes.length - (end - start) + replacement.length)
            .put(bytes, 0, start).put(replacement).put(bytes, end, bytes.length - end).array();
    }

    private void changeClass(Change change) {
        description.append(' ').append(change);
        switch (change) {
            case BYTE -> nudge(random.nextInt(bytes.length));
            case TRUNCATION -> bytes = Arrays.copyOf(bytes, random.nextInt(bytes.length + 8));
            case VERSION -> {
                put2(4, pick(List.of(0, 0, 0, 0, 3, 0xffff)));
                put2(6, 44 + random.nextInt(newestVersion - 42));
            }
            case FLAG -> {
                int offset = pick(layout.flags);
                put2(offset, layout.u2(offset) ^ 1 << random.nextInt(16) ^ random.nextInt(2) << random.nextInt(16));
            }
            case REFERENCE -> {
                int offset = pick(layout.references);
                put2(offset, similarConstant(layout.u2(offset)));
            }
            case TAG -> bytes[layout.constants[random.nextInt(layout.constants.length)]] = (byte) random.nextInt(22);
            case SPELLING, TEXT -> changeText(change, random.nextInt(layout.constants.length));
            default -> {
                if (!layout.items.isEmpty()) changeItem(change, pick(layout.items));
            }
        }
    }

    private void changeText(Change change, int index) {
        if (layout.tag(index) != 1) return;
        String old = layout.text(index);
        int start = random.nextInt(old.length() + 1), end = Math.min(old.length(), start + random.nextInt(2));
        String text =
            change == Change.TEXT ? pick(TEXTS) : old.substring(0, start) + pick(SPELLINGS) + old.substring(end);
        int offset = layout.constants[index] + 3;
        put2(offset - 2, text.length());
        splice(offset, offset + old.length(), text.getBytes(StandardCharsets.ISO_8859_1));
    }

    private void changeItem(Change change, Layout.Item item) {
        int length = item.end() - item.start();
        if (change == Change.ATTRIBUTE_BYTE) {
            nudge(item.start() + random.nextInt(length));
            return;
        }
        int more = change == Change.REMOVAL ? -1 : 1;
        put2(item.count(), layout.u2(item.count()) + more);
        for (int at : item.enclosingLengths()) ByteBuffer.wrap(bytes).putInt(at, layout.u4(at) + more * length);
        if (more < 0) splice(item.start(), item.end(), new byte[0]);
        else splice(item.end(), item.end(), Arrays.copyOfRange(bytes, item.start(), item.end()));
    }

    private void changeCode(Change change, Layout.Code code) {
        int at = pick(code.instructions());
        int length = layout.instructionLength(code.start(), at);
        description.append(' ').append(change).append('@').append(at - code.start());
        switch (change) {
            case LIMIT -> {
                int offset = code.limits() + 2 * random.nextInt(2);
                put2(offset, pick(List.of(0, layout.u2(offset) - 1, layout.u2(offset) + 1, 0xffff)));
            }
            case OPCODE -> {
                int opcode = random.nextInt(204);
                while (length <= 5 && Layout.fixedLength(opcode) != length) opcode = random.nextInt(204);
                bytes[at] = (byte) opcode;
            }
            case NEIGHBOUR -> bytes[at] += pick(List.of(-4, -2, -1, 1, 2, 4));
            case ERASURE -> Arrays.fill(bytes, at, at + length, (byte) NOP);
            case COPY -> {
                int from = pick(code.instructions());
                int copied = layout.instructionLength(code.start(), from);
                if (copied > length) return;
                Arrays.fill(bytes, at, at + length, (byte) NOP);
                System.arraycopy(layout.bytes, from, bytes, at, copied);
            }
            case OPERAND -> {
                int opcode = layout.bytes[at] & 0xff;
                boolean hasIndex = length >= 3 && (opcode >= GETSTATIC && opcode < WIDE || opcode == LDC_W);
                if (hasIndex && random.nextInt(5) > 0) put2(at + 1, similarConstant(layout.u2(at + 1)));
                else if (length > 1) nudge(at + 1 + random.nextInt(length - 1));
            }
            case BRANCH -> {
                if (length != 3) return;
                if (!Layout.isBranch(bytes[at] & 0xff)) bytes[at] = (byte) (int) pick(List.of(GOTO, JSR, IFEQ));
                put2(at + 1, pick(code.instructions()) - at);
            }
            case HANDLER -> {
                if (layout.u2(code.handlers()) == 0) return;
                int column = random.nextInt(4);
                int offset = code.handlers() + 2 + 8 * random.nextInt(layout.u2(code.handlers())) + 2 * column;
                if (column == 3) put2(offset, similarConstant(layout.u2(offset)));
                else put2(offset, at - code.start() + (random.nextInt(8) == 0 ? 1 : 0));
            }
            default -> {
                if (code.stackMap() != 0) nudge(code.stackMap() + random.nextInt(layout.u4(code.stackMap() - 4)));
            }
        }
    }
}
