//! What the JDK calls: JVM_* exports, JNI, natives and management.
