<?xml version="1.0"?>
<!-- It is its own input, and writes a section for each of its elements. -->
<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform" xmlns:fo="http://www.w3.org/1999/XSL/Format">
  <xsl:template match="/">
    <fo:root font-family="Courier" font-size="10pt">
      <fo:layout-master-set>
        <fo:simple-page-master master-name="page" page-width="21cm" page-height="29.7cm" margin="2cm">
          <fo:region-body/>
        </fo:simple-page-master>
      </fo:layout-master-set>
      <fo:page-sequence master-reference="page">
        <fo:flow flow-name="xsl-region-body">
          <xsl:for-each select="//*">
            <fo:block space-before="12pt" text-align="justify">
              <xsl:for-each select="//@*">The value of <xsl:value-of select="name()"/> is noted here. </xsl:for-each>
            </fo:block>
            <fo:table table-layout="fixed" width="100%">
              <fo:table-body>
                <xsl:for-each select="//*">
                  <fo:table-row>
                    <fo:table-cell><fo:block><xsl:value-of select="name()"/></fo:block></fo:table-cell>
                    <fo:table-cell><fo:block><xsl:value-of select="count(.//*)"/></fo:block></fo:table-cell>
                  </fo:table-row>
                </xsl:for-each>
              </fo:table-body>
            </fo:table>
          </xsl:for-each>
        </fo:flow>
      </fo:page-sequence>
    </fo:root>
  </xsl:template>
</xsl:stylesheet>
