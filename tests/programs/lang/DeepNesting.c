#include <jni.h>

JNIEXPORT void JNICALL Java_DeepNesting_bounce(JNIEnv *env, jclass class) {
    (*env)->CallStaticVoidMethod(env, class, (*env)->GetStaticMethodID(env, class, "bounce", "()V"));
}
