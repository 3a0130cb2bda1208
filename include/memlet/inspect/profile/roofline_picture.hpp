#pragma once

// A profile as a roofline in SVG: a numbered dot for each node, and their names below.

#include <memlet/inspect/profile/text.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>

namespace memlet::detail {

template <class Profile> class roofline_picture {
public:
    explicit roofline_picture(const Profile& profile) {
        const double bandwidth = profile.roof.bytes / 1e9;
        const double peaks[] = {profile.roof.float_flops / 1e9, profile.roof.double_flops / 1e9};
        const bool has_roof = bandwidth > 0 && peaks[0] > 0 && peaks[1] > 0;
        for (const double peak : peaks)
            if (has_roof) across_.cover(peak / bandwidth), up_.cover(peak);
        if (has_roof) up_.cover(bandwidth * std::pow(10.0, across_.low));
        for (const auto& row : profile.nodes)
            if (has_a_place(row)) across_.cover(intensity_of(row)), up_.cover(rate_of(row));

        draw_axes();
        if (has_roof) draw_roofs(bandwidth, peaks);
        add_text(left, top - 14, "start", roofline_text(profile.roof));
        for (const auto& row : profile.nodes)
            if (row.flops != 0 || row.bytes != 0) draw_node(row);
    }

    std::string text() const {
        const std::string size = number(right + 30) + " " + number(legend_y());
        return R"(<svg xmlns="http://www.w3.org/2000/svg" font-family="sans-serif" font-size="13" viewBox="0 0 )" +
               size + "\"" + attribute("width", right + 30) + attribute("height", legend_y()) + ">\n" +
               R"(<rect width="100%" height="100%" fill="white"/>)" + "\n" + body_ + "</svg>\n";
    }

private:
    static constexpr double left = 80, right = 770, top = 40, bottom = 420, line_height = 19;

    struct place {
        double x = 0, y = 0;
    };

    /// In powers of ten.
    struct scale {
        double low = 0, high = 0;

        void cover(double value) {
            low = std::min(low, std::floor(std::log10(value / 1.3)));
            high = std::max(high, std::ceil(std::log10(value * 1.3)));
        }
        double share(double value) const { return (std::log10(value) - low) / (high - low); }
    };

    static bool has_a_place(const auto& row) { return has_rates(row) && row.flops > 0 && row.bytes > 0; }
    static double rate_of(const auto& row) { return static_cast<double>(row.flops) / row.seconds / 1e9; }
    static double intensity_of(const auto& row) {
        return static_cast<double>(row.flops) / static_cast<double>(row.bytes);
    }

    static std::string number(double value) { return with_decimals(value, 1); }
    static std::string attribute(const char* name, double value) {
        return std::string(" ") + name + "=\"" + number(value) + "\"";
    }

    static std::string escaped(const std::string& text) {
        std::string result;
        for (const char letter : printable(text))
            letter == '<'   ? result += "&lt;"
            : letter == '>' ? result += "&gt;"
            : letter == '&' ? result += "&amp;"
                            : result += letter;
        return result;
    }

    double x_of(double intensity) const { return left + ((right - left) * across_.share(intensity)); }
    double y_of(double rate) const { return bottom - ((bottom - top) * up_.share(rate)); }
    double legend_y() const { return bottom + 66 + (line_height * legend_lines_); }

    void add_text(double x, double y, const char* anchor, const std::string& text, const char* more = "") {
        body_ += "<text" + attribute("x", x) + attribute("y", y) + " text-anchor=\"" + anchor + "\"" + more + ">" +
                 escaped(text) + "</text>\n";
    }

    void add_line(double x1, double y1, double x2, double y2, const char* style) {
        body_ += "<line" + attribute("x1", x1) + attribute("y1", y1) + attribute("x2", x2) + attribute("y2", y2) +
                 style + "/>\n";
    }

    void draw_axes() {
        const auto for_each_power = [](const scale& axis, const auto& draw) {
            for (auto power = static_cast<int>(axis.low); power <= axis.high; ++power)
                draw(std::pow(10.0, power), with_decimals(std::pow(10.0, power), std::max(-power, 0)));
        };
        for_each_power(across_, [this](double value, const std::string& label) {
            add_line(x_of(value), top, x_of(value), bottom, R"( stroke="#ddd")");
            add_text(x_of(value), bottom + 18, "middle", label);
        });
        for_each_power(up_, [this](double value, const std::string& label) {
            add_line(left, y_of(value), right, y_of(value), R"( stroke="#ddd")");
            add_text(left - 6, y_of(value) + 4, "end", label);
        });
        add_text((left + right) / 2, bottom + 38, "middle", "flops per byte");
        add_text(-(top + bottom) / 2, 20, "middle", "GFLOP/s", R"x( transform="rotate(-90)")x");
    }

    void draw_roofs(double bandwidth, const double (&peaks)[2]) {
        const char* const style = R"( stroke="#333" stroke-width="2" stroke-linecap="round")";
        const double least = std::max(std::pow(10.0, across_.low), std::pow(10.0, up_.low) / bandwidth);
        const double highest = std::max(peaks[0], peaks[1]);
        add_line(x_of(least), y_of(least * bandwidth), x_of(highest / bandwidth), y_of(highest), style);
        for (const double peak : peaks) add_line(x_of(peak / bandwidth), y_of(peak), right, y_of(peak), style);
        add_text(right - 4, y_of(peaks[0]) - 6, "end", "float");
        add_text(right - 4, y_of(peaks[1]) + 15, "end", "double");
    }

    void draw_node(const auto& row) {
        std::string label = "-";
        if (has_a_place(row)) {
            label = std::to_string(labels_.size() + 1);
            const double x = x_of(intensity_of(row));
            const double y = y_of(rate_of(row));
            body_ += "<circle" + attribute("cx", x) + attribute("cy", y) + R"( r="5" fill-opacity="0.7" fill=")" +
                     (row.basis == certainty::exact ? "#1f5fa8" : "#b35900") + "\"><title>" +
                     escaped(name_and_line(row)) + "</title></circle>\n";
            add_label(x + 8, y + 4, label);
        }
        add_text(left - 12, legend_y(), "end", label);
        add_text(left + 110, legend_y(), "end", rate_text(row, 100 * row.roofline_share) + "% of roof");
        add_wrapped(name_and_line(row));
    }

    /// It moves to the right until it covers no other.
    void add_label(double x, double y, const std::string& label) {
        const auto is_near = [&](const place& other) {
            return std::abs(other.x - x) < 18 && std::abs(other.y - y) < 12;
        };
        while (std::any_of(labels_.begin(), labels_.end(), is_near)) x += 3;
        labels_.push({x, y});
        add_text(x, y, "start", label);
    }

    /// Breaks lines after commas, which never lie inside a letter.
    void add_wrapped(const std::string& text) {
        constexpr std::size_t width = 78;
        for (std::size_t begin = 0; begin < text.size(); ++legend_lines_) {
            std::size_t end = text.size() - begin <= width ? text.size() : text.rfind(", ", begin + width);
            end = end >= text.size() || end < begin ? text.size() : end + 2;
            add_text(left + 124, legend_y(), "start", text.substr(begin, end - begin));
            begin = end;
        }
    }

    scale across_{-1, 1}, up_{0, 1};
    list<place> labels_;
    int legend_lines_ = 0;
    std::string body_;
};

} // namespace memlet::detail
