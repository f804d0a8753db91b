<?xml version="1.0" encoding="UTF-8"?>
<!-- One document for each item. -->
<schema name="stackroom-documents" version="1.7">
  <fieldType name="string" class="solr.StrField" docValues="true"/>
  <fieldType name="int" class="solr.IntPointField" docValues="true"/>
  <fieldType name="long" class="solr.LongPointField" docValues="true"/>
  <fieldType name="date" class="solr.DatePointField" docValues="true"/>
  <fieldType name="boolean" class="solr.BoolField" docValues="true"/>
  <fieldType name="shown" class="solr.StrField" indexed="false" docValues="false"/>
  <!-- A library has many languages, so nothing is stemmed. Accents, case and the long s are ignored. -->
  <fieldType name="text" class="solr.TextField" positionIncrementGap="100">
    <analyzer>
      <charFilter name="patternReplace" pattern="(?&lt;=\p{L})[-¬⸗]\n(?=\p{Ll})" replacement=""/>
      <tokenizer name="standard"/>
      <filter name="lowercase"/>
      <filter name="asciiFolding"/>
    </analyzer>
  </fieldType>

  <uniqueKey>did</uniqueKey>
  <field name="_version_" type="long" indexed="false" stored="false"/>
  <field name="did" type="string" required="true"/>
  <field name="bibid" type="string"/>
  <field name="vid" type="string"/>
  <field name="aggregations" type="string" multiValued="true"/>
  <field name="restricted_access" type="boolean"/>
  <field name="last_modified" type="date"/>
  <field name="title" type="text"/>
  <field name="type" type="text"/>
  <field name="source" type="text"/>
  <field name="holding" type="text"/>
  <field name="donor" type="text"/>
  <field name="format" type="text"/>
  <field name="edition" type="text"/>
  <field name="seriestitle" type="text"/>
  <field name="date" type="text"/>
  <field name="fulltext" type="text" storeOffsetsWithPositions="true"/>
  <field name="mainthumb" type="shown"/>
  <field name="restricted_msg" type="shown"/>
  <field name="date.year" type="int"/>
  <field name="made_public_date" type="date"/>
  <field name="hidden" type="boolean"/>
  <field name="alttitle" type="text" multiValued="true"/>
  <field name="creator" type="text" multiValued="true"/>
  <field name="publisher" type="text" multiValued="true"/>
  <field name="publication_place" type="text" multiValued="true"/>
  <field name="language" type="text" multiValued="true"/>
  <field name="identifier" type="text" multiValued="true"/>
  <field name="subject" type="text" multiValued="true"/>
  <field name="genre" type="text" multiValued="true"/>
  <field name="abstract" type="text" multiValued="true"/>
  <field name="notes" type="text" multiValued="true"/>
  <field name="toc" type="text" multiValued="true"/>
  <field name="audience" type="text" multiValued="true"/>
  <field name="frequency" type="text" multiValued="true"/>
  <field name="spatial_standard" type="text" multiValued="true"/>
  <field name="country" type="text" multiValued="true"/>
  <field name="state" type="text" multiValued="true"/>
  <field name="county" type="text" multiValued="true"/>
  <field name="city" type="text" multiValued="true"/>
  <field name="temporal_subject" type="text" multiValued="true"/>
  <field name="tickler" type="text" multiValued="true"/>
  <field name="rights" type="text" multiValued="true"/>
  <field name="mime_type" type="string" multiValued="true"/>
  <field name="discover_ips" type="int" multiValued="true"/>
  <field name="level1text" type="text"/>
  <field name="level2text" type="text"/>
  <field name="level3text" type="text"/>
  <field name="level4text" type="text"/>
  <field name="level5text" type="text"/>
  <dynamicField name="*index" type="int"/>
  <dynamicField name="*facet" type="string"/>
  <dynamicField name="*_facets" type="string" multiValued="true"/>
  <dynamicField name="*.display" type="shown"/>
</schema>
