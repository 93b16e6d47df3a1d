<?xml version="1.0"?>
<!DOCTYPE module PUBLIC "-//Checkstyle//DTD Checkstyle Configuration 1.3//EN" "configuration_1_3.dtd">
<module name="Checker">
  <property name="charset" value="ISO-8859-1"/>
  <property name="severity" value="warning"/>
  <module name="LineLength"/>
  <module name="TreeWalker">
    <module name="AvoidStarImport"/>
    <module name="UnusedImports"/>
    <module name="NeedBraces"/>
    <module name="EmptyBlock"/>
    <module name="EmptyCatchBlock"/>
    <module name="MagicNumber"/>
    <module name="HiddenField"/>
    <module name="InnerAssignment"/>
    <module name="MissingSwitchDefault"/>
    <module name="FallThrough"/>
    <module name="CyclomaticComplexity"/>
    <module name="NPathComplexity"/>
    <module name="MethodLength"/>
    <module name="ParameterNumber"/>
    <module name="ModifierOrder"/>
    <module name="RedundantModifier"/>
    <module name="VisibilityModifier"/>
    <module name="FinalLocalVariable"/>
    <module name="ConstantName"/>
    <module name="MemberName"/>
    <module name="LocalVariableName"/>
    <module name="WhitespaceAround"/>
    <module name="Indentation"/>
  </module>
</module>
