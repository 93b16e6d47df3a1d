<%-- Loads a few hundred classes of the application's own library, and makes one of them hot. --%>
<%@ page session="false" import="java.util.concurrent.FutureTask, java.util.jar.*, org.eclipse.jdt.internal.compiler.parser.*" %>
<%
    ClassLoader loader = application.getClassLoader();
    if (Scanner.class.getClassLoader() != loader) throw new IllegalStateException("the library is the container's");
    int classes = 0;
    try (JarFile jar = new JarFile(application.getRealPath("/WEB-INF/lib/library.jar"))) {
        for (JarEntry entry : java.util.Collections.list(jar.entries())) {
            if (entry.getName().matches("org/eclipse/jdt/internal/compiler/(ast|lookup)/.*\\.class")) {
                Class.forName(entry.getName().replace(".class", "").replace('/', '.'), false, loader);
                classes++;
            }
        }
    }
    // The scanner leaves a ThreadLocal behind, which in a thread of the pool would keep the application on any VM.
    FutureTask<Integer> scan = new FutureTask<>(() -> {
        Scanner scanner = new Scanner();
        scanner.setSource("int total = count * (price + 17); ".repeat(5000).toCharArray());
        int tokens = 0;
        while (scanner.getNextToken() != TerminalTokens.TokenNameEOF) tokens++;
        return tokens;
    });
    new Thread(scan).start();
%><%= classes %> classes, <%= scan.get() %> tokens
