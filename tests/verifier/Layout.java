import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/** Where the parts of a valid class file are, as offsets into its bytes. */
final class Layout {
    /** `stackMap` is the offset of that attribute's body, or 0. */
    record Code(int limits, int start, List<Integer> instructions, int handlers, int stackMap) {}

    /** `count` is the offset of its table's count. */
    record Item(int count, int start, int end, List<Integer> enclosingLengths) {}

    final byte[] bytes;
    /** By pool index; 0 where there is no entry. */
    final int[] constants;
    final List<Integer> flags = new ArrayList<>();
    /** Of pool indices outside the code. */
    final List<Integer> references = new ArrayList<>();
    /** Fields, methods and attributes. */
    final List<Item> items = new ArrayList<>();
    final List<Code> codes = new ArrayList<>();
    private final ByteBuffer in;

    Layout(byte[] bytes) {
        this.bytes = bytes;
        in = ByteBuffer.wrap(bytes).position(8);
        constants = new int[in.getChar()];
        for (int index = 1; index < constants.length; index++) {
            constants[index] = in.position();
            switch (in.get()) {
                case 1 -> skip(in.getChar());
                case 3, 4 -> skip(4);
                case 5, 6 -> {
                    skip(8);
                    index++;
                }
                case 7, 8, 16 -> references(1);
                case 15 -> {
                    skip(1);
                    references(1);
                }
                default -> references(2);
            }
        }
        flagsAndNames();
        references(in.getChar());
        for (int table = 0; table < 2; table++) {
            int count = in.position();
            for (int left = in.getChar(); left > 0; left--) {
                int start = in.position();
                flagsAndNames();
                attributes(List.of());
                items.add(new Item(count, start, in.position(), List.of()));
            }
        }
        attributes(List.of());
    }

    int u2(int offset) {
        return in.getChar(offset);
    }

    int u4(int offset) {
        return in.getInt(offset);
    }

    /** 0 unless `index` is that of an entry. */
    int tag(int index) {
        return index < constants.length && constants[index] != 0 ? bytes[constants[index]] : 0;
    }

    String text(int index) {
        return new String(bytes, constants[index] + 3, u2(constants[index] + 1), StandardCharsets.ISO_8859_1);
    }

    private void skip(int length) {
        in.position(in.position() + length);
    }

    private void references(int count) {
        for (int i = 0; i < count; i++, skip(2)) references.add(in.position());
    }

    private void flagsAndNames() {
        flags.add(in.position());
        skip(2);
        references(2);
    }

    private void attributes(List<Integer> enclosingLengths) {
        int count = in.position();
        for (int left = in.getChar(); left > 0; left--) {
            int start = in.position();
            references(1);
            int end = in.getInt() + in.position();
            items.add(new Item(count, start, end, enclosingLengths));
            if (text(u2(start)).equals("Code")) code(start + 2);
            in.position(end);
        }
    }

    private void code(int lengthOffset) {
        int limits = in.position();
        int start = limits + 8;
        int end = start + u4(limits + 4);
        List<Integer> instructions = new ArrayList<>();
        for (int at = start; at < end; at += instructionLength(start, at)) instructions.add(at);
        in.position(end + 2 + 8 * u2(end));
        int first = items.size();
        attributes(List.of(lengthOffset));
        int stackMap = items.subList(first, items.size()).stream()
            .filter(item -> text(u2(item.start)).equals("StackMapTable")).mapToInt(item -> item.start + 6).sum();
        codes.add(new Code(limits, start, instructions, end, stackMap));
    }

    int instructionLength(int codeStart, int at) {
        int opcode = bytes[at] & 0xff;
        int operands = codeStart + (at - codeStart + 4 & ~3);
        return switch (opcode) {
            case 170 -> operands - at + 16 + 4 * (u4(operands + 8) - u4(operands + 4));
            case 171 -> operands - at + 8 + 8 * u4(operands + 4);
            case Op.WIDE -> (bytes[at + 1] & 0xff) == Op.IINC ? 6 : 4;
            default -> fixedLength(opcode);
        };
    }

    static int fixedLength(int opcode) {
        if (opcode >= 21 && opcode <= 25 || opcode >= 54 && opcode <= 58) return 2;
        if (isBranch(opcode) || opcode >= 178 && opcode <= 184) return 3;
        return switch (opcode) {
            case 16, 18, 169, 188 -> 2;
            case 17, 19, 20, 132, 187, 189, 192, 193 -> 3;
            case 197 -> 4;
            case 185, 186, 200, 201 -> 5;
            default -> 1;
        };
    }

    /** Whether it has a 16-bit offset. */
    static boolean isBranch(int opcode) {
        return opcode >= Op.IFEQ && opcode <= Op.JSR || opcode == 198 || opcode == 199;
    }
}
