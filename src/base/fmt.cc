// fmt's implementation, compiled here once. Other sources then need only its small base.h, and the
// library needs no libfmt at run time.
#include <fmt/format-inl.h>

namespace fmt {

#if FMT_USE_LOCALE
template std::locale locale_ref::get<std::locale>() const;
#endif

namespace detail {

template dragonbox::decimal_fp<float> dragonbox::to_decimal(float) noexcept;
template dragonbox::decimal_fp<double> dragonbox::to_decimal(double) noexcept;
template thousands_sep_result<char> thousands_sep_impl(locale_ref);
template char decimal_point_impl(locale_ref);

// For formatters that derive from that of strings.
template appender native_formatter<string_view, char, type::string_type>::format(const string_view&,
                                                                                 context&) const;

}  // namespace detail
}  // namespace fmt
