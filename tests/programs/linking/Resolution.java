// Resolution, access control and method selection on classes that javac would refuse, with HotSpot's messages.
import java.lang.invoke.MethodHandles;
import java.util.concurrent.Callable;
import java.util.function.Consumer;

public class Resolution implements Op {
    static final String OBJECT = ClassWriter.OBJECT;
    static final int V = ClassWriter.JAVA_17;

    static ClassWriter type(String name, String superclass, String... interfaces) {
        return ClassWriter.concrete(V, name, superclass, interfaces);
    }

    static ClassWriter face(String name, String... interfaces) { return ClassWriter.face(name, interfaces); }

    /** Adds a method that returns the number, unless it is abstract. */
    static ClassWriter with(ClassWriter holder, int flags, String name, int number) {
        ClassWriter.Code code = holder.method(flags, name, "()I");
        return (flags & ABSTRACT) != 0 ? holder : code.op(BIPUSH, number, IRETURN).end();
    }

    static ClassWriter m(ClassWriter holder, int flags, int number) { return with(holder, flags, "m", number); }

    static ClassWriter abstractType(String name, String superclass, String... interfaces) {
        return new ClassWriter(V, PUBLIC | SUPER | ABSTRACT, name, superclass, interfaces)
            .method(PUBLIC, "<init>", "()V").op(ALOAD_0).member(INVOKESPECIAL, superclass, "<init>", "()V").op(RETURN)
            .end();
    }

    static final BytesLoader LIBRARY = new BytesLoader(
        m(face("Top"), PUBLIC, 1), face("Middle", "Top"), m(face("Lower", "Top"), PUBLIC, 2),
        m(face("Rival"), PUBLIC, 3), m(face("Bare"), PUBLIC | ABSTRACT, 0), face("BelowBare", "Bare"),
        m(face("Again", "Top"), PUBLIC | ABSTRACT, 0), m(face("Static"), PUBLIC | STATIC, 4),
        m(face("Private"), PRIVATE, 5), face("BelowStatic", "Static"),
        type("OnlyTop", OBJECT, "Top"), type("Diamond", OBJECT, "Middle", "Lower"),
        type("Torn", OBJECT, "Top", "Rival"), type("OneDefault", OBJECT, "Bare", "Top"),
        type("Lacking", OBJECT, "BelowBare"), type("Reabstracted", OBJECT, "Again"),
        type("HasStatic", OBJECT, "Static"), type("HasPrivate", OBJECT, "Private"),
        m(type("Shy", OBJECT, "Bare"), 0, 6), m(type("Secretive", OBJECT, "Top"), PRIVATE, 7),
        m(type("Base", OBJECT), PUBLIC, 8).field(PUBLIC, "f", "I"), type("ClassWins", "Base", "Lower"),
        m(type("HidesStatically", "Base"), PUBLIC | STATIC, 9), m(type("HidesPrivately", "Base"), PRIVATE, 10),
        m(abstractType("Unfinished", "Base"), PUBLIC | ABSTRACT, 0), type("BelowUnfinished", "Unfinished"),
        abstractType("Miranda", OBJECT, "Bare"), type("BelowMiranda", "Miranda"),
        m(type("FillsMiranda", "Miranda"), PUBLIC, 11), new ClassWriter(V, PUBLIC | SUPER, "NoConstructor", "Base"),
        face("Constants").constant(PUBLIC | STATIC | FINAL, "c", 12),
        type("Holder", OBJECT).constant(PUBLIC | STATIC, "c", 13), type("Heir", "Holder", "Constants"),
        with(m(type("p/Guarded", OBJECT), PROTECTED, 14), PROTECTED | STATIC, "s", 15)
            .field(PROTECTED | STATIC, "f", "I"),
        type("p/Sibling", "p/Guarded"), new ClassWriter(V, SUPER, "p/Internal", OBJECT),
        new ClassWriter(V, INTERFACE | ABSTRACT, "p/InternalFace", OBJECT),
        ClassWriter.concrete(V, "p/Thrower", "java/lang/Error"),
        new ClassWriter(V, SUPER, "p/InternalError", "java/lang/Error"));

    static int users;

    /** Runs code that leaves an int, twice, in a method of `user`. */
    static void run(String label, ClassWriter user, Consumer<ClassWriter.Code> body) throws Exception {
        ClassWriter.Code code = user.method(PUBLIC, "call", "()Ljava/lang/Object;");
        body.accept(code);
        code.member(INVOKESTATIC, "java/lang/Integer", "valueOf", "(I)Ljava/lang/Integer;").op(ARETURN);
        Callable<?> instance = LIBRARY.add(user.name, user.toBytes()).create(user.name);
        Check.explain(label, instance::call);
        try {
            instance.call();
        } catch (Error again) {
            // An abstract method has no frame of its own.
            String thrower = again.getStackTrace()[0].getClassName();
            Check.show("  again", again.getClass().getName(), thrower.equals("Unfinished"));
        }
    }

    static ClassWriter user(int version, String superclass, String... interfaces) {
        String[] all = java.util.Arrays.copyOf(interfaces, interfaces.length + 1);
        all[interfaces.length] = "java/util/concurrent/Callable";
        return ClassWriter.concrete(version, "User" + ++users, superclass, all);
    }

    static void run(String label, Consumer<ClassWriter.Code> body) throws Exception {
        run(label, user(V, OBJECT), body);
    }

    static void call(int opcode, String named, String receiver) throws Exception {
        run(named + ".m on " + receiver, code -> code.construct(receiver).member(opcode, named, "m", "()I"));
    }

    static void define(String label, ClassWriter... classes) {
        for (ClassWriter each : classes) LIBRARY.add(each.name.replace('/', '.'), each.toBytes());
        Check.explain(label, () -> LIBRARY.initialize(classes[0].name.replace('/', '.')));
    }

    static void selection() throws Exception {
        for (String receiver : "OnlyTop Diamond OneDefault Secretive ClassWins Base".split(" ")) {
            call(INVOKEINTERFACE, "Top", receiver);
        }
        for (String receiver : "Lacking Shy OneDefault BelowMiranda".split(" ")) call(INVOKEINTERFACE, "Bare", receiver);
        // Before JDK 25, HotSpot reports both of these as a missing implementation.
        if (Runtime.version().feature() >= 25) {
            call(INVOKEINTERFACE, "Top", "Torn");
            call(INVOKEINTERFACE, "Top", "Reabstracted");
        }
        call(INVOKEINTERFACE, "Middle", "Diamond");
        call(INVOKEINTERFACE, "Middle", "OnlyTop");
        call(INVOKEINTERFACE, "BelowBare", "Lacking");
        call(INVOKEINTERFACE, "Static", "HasStatic");
        call(INVOKEINTERFACE, "Private", "HasPrivate");
        call(INVOKEINTERFACE, "Base", "Base");
        call(INVOKEVIRTUAL, "Top", "OnlyTop");
        for (String own : "Diamond Torn Lacking Reabstracted HasStatic HasPrivate HidesStatically".split(" ")) {
            call(INVOKEVIRTUAL, own, own);
        }
        for (String receiver : "HidesStatically HidesPrivately BelowUnfinished".split(" ")) {
            call(INVOKEVIRTUAL, "Base", receiver);
        }
        call(INVOKEVIRTUAL, "Unfinished", "BelowUnfinished");
        call(INVOKEVIRTUAL, "Miranda", "BelowMiranda");
        call(INVOKEVIRTUAL, "Miranda", "FillsMiranda");
        for (String receiver : new String[] {"OnlyTop", "Base"}) {
            run("Object's virtual method on " + receiver, code -> code.construct(receiver)
                .member(INVOKEINTERFACE, "Top", "hashCode", "()I").op(ICONST_0, IAND));
            run("Object's final method on " + receiver, code -> code.construct(receiver)
                .member(INVOKEINTERFACE, "Top", "getClass", "()Ljava/lang/Class;").op(POP, ICONST_0));
        }
    }

    static void specialCalls() throws Exception {
        for (String parent : "ClassWins Diamond Torn Unfinished Miranda HidesStatically".split(" ")) {
            run("super.m in " + parent, user(V, parent),
                code -> code.op(ALOAD_0).member(INVOKESPECIAL, parent, "m", "()I"));
        }
        for (String parent : "Unfinished HidesStatically HidesPrivately".split(" ")) {
            run("Base.m past " + parent, user(V, parent),
                code -> code.op(ALOAD_0).member(INVOKESPECIAL, "Base", "m", "()I"));
        }
        for (String parent : "Middle Bare Again".split(" ")) {
            run(parent + ".super.m", user(V, OBJECT, parent),
                code -> code.op(ALOAD_0).interfaceMember(INVOKESPECIAL, parent, "m", "()I"));
        }
        ClassWriter caller = m(face("Caller"), PRIVATE, 20);
        caller.method(PUBLIC | STATIC, "on", "(LCaller;)I").op(ALOAD_0)
            .interfaceMember(INVOKESPECIAL, "Caller", "m", "()I").op(IRETURN);
        define("interface that calls itself", caller, type("Called", OBJECT, "Caller"));
        for (String receiver : new String[] {"Called", "Base", "Called"}) {
            run("invokespecial on " + receiver,
                code -> code.construct(receiver).interfaceMember(INVOKESTATIC, "Caller", "on", "(LCaller;)I"));
        }
        run("inherited constructor", code -> code.construct("NoConstructor").op(POP, ICONST_0));
        run("static of a superinterface", code -> code.interfaceMember(INVOKESTATIC, "BelowStatic", "m", "()I"));
        run("static by Methodref", code -> code.member(INVOKESTATIC, "Static", "m", "()I"));
        run("static by InterfaceMethodref", code -> code.interfaceMember(INVOKESTATIC, "HidesStatically", "m", "()I"));
        run("not static", code -> code.member(INVOKESTATIC, "Base", "m", "()I"));
    }

    static void fields() throws Exception {
        run("interface before superclass", code -> code.member(GETSTATIC, "Heir", "c", "I"));
        run("absent field", code -> code.member(GETSTATIC, "Heir", "c", "[Ljava/lang/String;").op(ARRAYLENGTH));
        run("instance field as static", code -> code.member(GETSTATIC, "ClassWins", "f", "I"));
        run("static field of an instance", code -> code.construct("Holder").member(GETFIELD, "Holder", "c", "I"));
        run("link error before null", code -> code.op(ACONST_NULL).member(GETFIELD, "Base", "absent", "I"));
        run("another's final", code -> code.op(ICONST_1, DUP).member(PUTSTATIC, "Heir", "c", "I"));
        for (int version : new int[] {ClassWriter.JAVA_8, V}) {
            ClassWriter user = user(version, OBJECT).field(FINAL, "f", "I");
            run("own final in " + version, user, code -> code.op(ALOAD_0, ICONST_2)
                .member(PUTFIELD, user.name, "f", "I").op(ALOAD_0).member(GETFIELD, user.name, "f", "I"));
        }
    }

    static void access() throws Exception {
        run("protected", code -> code.construct("p/Guarded").member(INVOKEVIRTUAL, "p/Guarded", "m", "()I"));
        run("protected field", code -> code.member(GETSTATIC, "p/Guarded", "f", "I"));
        run("protected through a sibling", user(V, "p/Guarded"),
            code -> code.construct("p/Sibling").member(INVOKEVIRTUAL, "p/Sibling", "m", "()I"));
        run("protected static through a sibling", user(V, "p/Guarded"),
            code -> code.member(INVOKESTATIC, "p/Sibling", "s", "()I"));
        run("array of an internal class", code -> code.type(LDC_W, "[[Lp/Internal;").op(POP, ICONST_0));
        run("array of an absent class", code -> code.type(LDC_W, "[[LAbsent;").op(POP, ICONST_0));
        run("unexported", code -> code.type(LDC_W, "jdk/internal/misc/VM").op(POP, ICONST_0));
        run("new abstract", code -> code.type(NEW, "Miranda").op(POP, ICONST_0));

        String[][] nests = {{"listed", "Host0"}, {"unlisted", "Base"}, {"absent", "Absent"}, {"foreign", "p/Guarded"}};
        ClassWriter host = m(type("Host0", OBJECT), PRIVATE | STATIC, 30).attribute("NestMembers", "User" + (users + 1));
        define("host", host);
        for (String[] nest : nests) {
            run("nestmate " + nest[0], user(V, OBJECT).attribute("NestHost", nest[1]),
                code -> code.member(INVOKESTATIC, "Host0", "m", "()I"));
            Check.show("  host", LIBRARY.initialize("User" + users).getNestHost());
        }
        Check.show("members", (Object[]) LIBRARY.initialize("Host0").getNestMembers());

        // The search for a handler goes on from the one whose class is inaccessible.
        for (String end : new String[] {"first", "end"}) {
            run("catch type fails, covered to " + end, user(ClassWriter.JAVA_5, OBJECT), code -> code
                .label("start").construct("p/Thrower").op(ATHROW)
                .label("first").op(POP, ICONST_1).jump(GOTO, "end")
                .label("second").type(INSTANCEOF, "java/lang/IllegalAccessError").label("end")
                .catching("p/InternalError", "start", "first", "first").catchAll("start", end, "second"));
        }
    }

    static void supertypes() {
        define("absent superclass", type("A1", "Absent"));
        define("final superclass", type("A2", "java/lang/String"));
        define("interface as superclass", type("A3", "Top"));
        define("class as interface", type("A4", "Absent", "Base"));
        define("circular", type("A5", "B5"), type("B5", "A5"));
        define("its own interface", face("A6", "A6"));
        define("final method", m(type("A7", "B7"), PUBLIC, 1), m(type("B7", OBJECT), PUBLIC | FINAL, 2));
        define("final method elsewhere", m(type("A8", "p/B8"), PUBLIC, 1), m(type("p/B8", OBJECT), FINAL, 2));
        define("final method in an interface", face("A9").method(PUBLIC | ABSTRACT, "notify", "()V").end());
        define("internal superclass", type("A10", "p/Internal"));
        define("internal interface", type("A11", OBJECT, "p/InternalFace"));
        define("unexported superclass", type("A12", "jdk/internal/misc/VM"));
        define("permitted", type("A13", "Sealed"), type("Sealed", OBJECT).attribute("PermittedSubclasses", "A13", "p/A"));
        define("not permitted", type("A14", "Sealed"));
        define("permitted but not public", new ClassWriter(V, SUPER, "p/A", "Sealed"));
        define("sealed interface", type("A15", OBJECT, "java/lang/constant/ConstantDesc"));
        define("sealed superinterface", face("A16", "SealedFace"),
            new ClassWriter(V, PUBLIC | INTERFACE | ABSTRACT, "SealedFace", OBJECT).attribute("PermittedSubclasses", "X"));
        define("sealed too early to count", type("A17", "Old"),
            ClassWriter.concrete(ClassWriter.JAVA_11, "Old", OBJECT).attribute("PermittedSubclasses", "X"));
    }

    public static Object bootstrap(MethodHandles.Lookup lookup, String name, Object type, Object... arguments) {
        Check.show("  bootstrap", name, type, arguments);
        return switch (name) {
            case "exception" -> throw new IllegalStateException("refused");
            case "linkage" -> throw new NoSuchFieldError("refused");
            case "error" -> throw new AssertionError("refused");
            case "null" -> null;
            default -> 40 + arguments.length;
        };
    }

    static int dynamic(ClassWriter user, String name, String descriptor, int... arguments) {
        return user.dynamic(name, descriptor, user.handle(6, false, "Resolution", "bootstrap",
            "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)"
                + "Ljava/lang/Object;"), arguments);
    }

    static void dynamicEntries() throws Exception {
        for (String name : "value exception linkage error null".split(" ")) {
            run("constant " + name, code -> code.entry(LDC_W, dynamic(code.end(), name, "I")));
            run("call site " + name, code -> code.entry(INVOKEDYNAMIC, dynamic(code.end(), name, "()I")));
        }
        run("nested constants", code -> code.entry(LDC_W, dynamic(code.end(), "outer", "I",
            dynamic(code.end(), "null", "Ljava/lang/String;"), dynamic(code.end(), "inner", "J"))));
        run("type of a call site", code -> code.entry(INVOKEDYNAMIC, dynamic(code.end(), "value", "()Lp/Internal;"))
            .op(POP, ICONST_0));
        for (String owner : new String[] {"Static", "HidesStatically", "Base", "Host0", "Holder"}) {
            run("handle of " + owner, code -> code.entry(LDC_W, code.end().handle(6, false, owner, "m", "()I"))
                .member(INVOKEVIRTUAL, "java/lang/invoke/MethodHandle", "invokeExact", "()I"));
        }
    }

    public static void main(String[] arguments) throws Throwable {
        selection();
        specialCalls();
        fields();
        access();
        supertypes();
        dynamicEntries();
    }
}
