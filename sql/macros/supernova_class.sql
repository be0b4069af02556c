-- The class of a real transient with this type: Ia, Ia-pec, II, IIn, Ibc, SLSN-I or other. NULL if is_ia is.
create macro supernova_class(type, is_ia) as case
    when is_ia is null then null
    when is_ia then 'Ia'
    when regexp_matches(type, '(?i)^(Ia|Iax|91bg|02cx)([^a-z]|$)') then 'Ia-pec'
    when regexp_matches(type, '(?i)^(IIn|SLSN.?IIn?)([^a-z]|$)') then 'IIn'
    when regexp_matches(type, '(?i)^(Ibn?|Icn?|Ibc|Ic.?BL|IIb)([^a-z]|$)') then 'Ibc'
    when regexp_matches(type, '(?i)^II[PL]?([^a-z]|$)') then 'II'
    when regexp_matches(type, '(?i)^SLSN.?(I[bc]?|R)([^a-z]|$)') then 'SLSN-I'
    else 'other'
end
