#include <jni.h>

static jclass host;

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    host = (*env)->NewGlobalRef(env, (*env)->FindClass(env, "Unloading"));
    return JNI_VERSION_1_8;
}

JNIEXPORT void JNICALL JNI_OnUnload(JavaVM *vm, void *reserved) {
    JNIEnv *env;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    (*env)->SetStaticBooleanField(env, host, (*env)->GetStaticFieldID(env, host, "isLibraryUnloaded", "Z"), JNI_TRUE);
    (*env)->DeleteGlobalRef(env, host);
}

JNIEXPORT jint JNICALL Java_Unloading_00024Plugin_answer(JNIEnv *env, jclass plugin) {
    return 42;
}
